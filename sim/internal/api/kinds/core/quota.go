package core

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/quota"
)

func quotaRules() rules.Kind[*corev1.ResourceQuota] {
	return rules.Kind[*corev1.ResourceQuota]{
		ShortNames: []string{"quota"},
		Validate: func(q *corev1.ResourceQuota) field.ErrorList {
			var p rules.Problems
			for name := range q.Spec.Hard {
				if !quota.Counted(name) {
					p.Add(field.Forbidden(rules.Spec.Child("hard").Key(string(name)), "not simulated: a quota of this resource"))
				}
			}
			if len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil {
				p.Add(field.Forbidden(rules.Spec.Child("scopes"), "not simulated: scopes of a quota"))
			}
			return p.List
		},
	}
}
