package kinds

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/quota"
)

func quotaRules() rules[*corev1.ResourceQuota] {
	return rules[*corev1.ResourceQuota]{
		shortNames: []string{"quota"},
		validate: func(q *corev1.ResourceQuota) field.ErrorList {
			var p problems
			for name := range q.Spec.Hard {
				if !quota.Counted(name) {
					p.add(field.Forbidden(specPath.Child("hard").Key(string(name)), "not simulated: a quota of this resource"))
				}
			}
			if len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil {
				p.add(field.Forbidden(specPath.Child("scopes"), "not simulated: scopes of a quota"))
			}
			return p.list
		},
	}
}
