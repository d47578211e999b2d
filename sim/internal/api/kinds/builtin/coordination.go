package builtin

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func coordinationGroup() rules.Table {
	return rules.Table{
		"leases.coordination.k8s.io": leaseRules(),
	}
}

func leaseRules() rules.Kind[*coordinationv1.Lease] {
	type lease = *coordinationv1.Lease
	return rules.Kind[lease]{
		Upsert:         true,
		RequireVersion: true,
		Validate: func(l lease) field.ErrorList {
			var p rules.Problems
			if seconds := ptr.Deref(l.Spec.LeaseDurationSeconds, 1); seconds <= 0 {
				p.Invalid(rules.Spec.Child("leaseDurationSeconds"), seconds, "must be greater than 0")
			}
			return p.List
		},
		Columns: []rules.Column[lease]{
			rules.Col("Holder", func(l lease) string { return ptr.Deref(l.Spec.HolderIdentity, "") }),
			rules.Age[lease](),
		},
	}
}
