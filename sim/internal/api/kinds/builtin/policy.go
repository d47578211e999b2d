package builtin

import (
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func policyGroup() rules.Table {
	return rules.Table{
		"poddisruptionbudgets.policy": budgetRules(),
	}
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
		Generation:     true,
		RequireVersion: true,
		Validate: func(b budget) field.ErrorList {
			var p rules.Problems
			if b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
				p.Invalid(rules.Spec, b.Spec, "minAvailable and maxUnavailable cannot be both set")
			}
			p.CountOrPercent(rules.Spec.Child("minAvailable"), b.Spec.MinAvailable)
			p.CountOrPercent(rules.Spec.Child("maxUnavailable"), b.Spec.MaxUnavailable)
			p.Add(metavalidation.ValidateLabelSelector(b.Spec.Selector, metavalidation.LabelSelectorValidationOptions{}, rules.Spec.Child("selector"))...)
			return p.List
		},
		Columns: []rules.Column[budget]{
			rules.Col("Min Available", func(b budget) string { return bound(b.Spec.MinAvailable) }),
			rules.Col("Max Unavailable", func(b budget) string { return bound(b.Spec.MaxUnavailable) }),
			rules.Col("Allowed Disruptions", func(b budget) string { return fmt.Sprint(b.Status.DisruptionsAllowed) }),
			rules.Age[budget](),
		},
	}
}
