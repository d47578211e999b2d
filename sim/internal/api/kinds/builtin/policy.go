package builtin

import (
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func policyGroup() rules.Group {
	return rules.Group{Kinds: rules.Kinds{"poddisruptionbudgets.policy": budgetRules()}, Types: []check.Entry{
		check.Type[policyv1.PodDisruptionBudgetSpec]{
			Fields: check.Fields{"minAvailable": check.Share, "maxUnavailable": check.Share, "unhealthyPodEvictionPolicy": check.OneOf("AlwaysAllow", "IfHealthyBudget")},
			Check: func(f check.Field, s *policyv1.PodDisruptionBudgetSpec) {
				f.Want(s.MinAvailable == nil || s.MaxUnavailable == nil, s, "minAvailable and maxUnavailable cannot be both set")
			},
		},
		check.Type[policyv1.PodDisruptionBudgetStatus]{Fields: check.Counters(check.Fields{"conditions": check.Conditions}, "disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods")},
	}}
}

func budgetRules() rules.Kind[*policyv1.PodDisruptionBudget] {
	type budget = *policyv1.PodDisruptionBudget
	bound := func(value *intstr.IntOrString) string {
		if value == nil {
			return "N/A"
		}
		return value.String()
	}
	return rules.Kind[budget]{
		ShortNames:     []string{"pdb"},
		Name:           rules.AnyName,
		Generation:     true,
		RequireVersion: true,
		Columns: []rules.Column[budget]{
			rules.Col("Min Available", func(b budget) string { return bound(b.Spec.MinAvailable) }),
			rules.Col("Max Unavailable", func(b budget) string { return bound(b.Spec.MaxUnavailable) }),
			rules.Col("Allowed Disruptions", func(b budget) string { return fmt.Sprint(b.Status.DisruptionsAllowed) }),
			rules.Age[budget](),
		},
	}
}
