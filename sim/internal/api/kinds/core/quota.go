package core

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/quota"
)

func quotaRules() rules.Kind[*corev1.ResourceQuota] {
	return rules.Kind[*corev1.ResourceQuota]{
		ShortNames: []string{"quota"},
		ValidateUpdate: func(f check.Field, q, old *corev1.ResourceQuota) {
			f.At("spec.scopes").Want(sets.New(q.Spec.Scopes...).Equal(sets.New(old.Spec.Scopes...)), q.Spec.Scopes, "field is immutable")
		},
	}
}

var quotaTypes = []check.Entry{
	check.Type[corev1.ResourceQuotaSpec]{
		Default: func(s *corev1.ResourceQuotaSpec) { podspec.RoundUp(s.Hard) },
		Fields:  check.Fields{"hard": quotaAmounts, "scopes": check.Items(quotaScope)},
	},
	check.Type[corev1.ResourceQuotaStatus]{
		Default: func(s *corev1.ResourceQuotaStatus) { podspec.RoundUp(s.Hard, s.Used) },
		Fields:  check.Fields{"hard": quotaAmounts, "used": quotaAmounts},
	},
	check.Type[corev1.ScopeSelector]{Check: func(f check.Field, s *corev1.ScopeSelector) {
		at := f.At("matchExpressions")
		for _, e := range s.MatchExpressions {
			at.At("scopeName").Is(&e.ScopeName, quotaScope)
			if at.Passes(func() { at.At("operator").Is(&e.Operator, check.OneOf("In", "NotIn", "Exists", "DoesNotExist")) }) {
				at.At("values").Want(strings.HasSuffix(string(e.Operator), "In") == (len(e.Values) > 0), e.Values, "must be given for the operators In and NotIn, and for no others")
			}
		}
	}},
}

var (
	quotaScope   = check.OneOf("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity", "VolumeAttributesClass")
	quotaAmounts = check.Of(func(f check.Field, list corev1.ResourceList) {
		for name, amount := range list {
			podspec.CheckResourceName(f.Key(string(name)), name, quota.StandardNames...)
			podspec.CheckAmount(f.Key(string(name)), name, amount)
			f.Key(string(name)).Want(!slices.Contains(quota.CountNames, string(name)) || amount.MilliValue()%1000 == 0, amount.String(), "must be an integer")
		}
	})
)
