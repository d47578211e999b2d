package builtin

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func coordinationGroup() rules.Group {
	return rules.Group{
		Kinds: rules.Kinds{"leases.coordination.k8s.io": leaseRules()},
		Types: []check.Entry{check.Type[coordinationv1.LeaseSpec]{Fields: check.Fields{"leaseDurationSeconds": check.Positive, "leaseTransitions": check.NonNegative}}},
	}
}

func leaseRules() rules.Kind[*coordinationv1.Lease] {
	type lease = *coordinationv1.Lease
	return rules.Kind[lease]{
		Upsert:         true,
		RequireVersion: true,
		Columns: []rules.Column[lease]{
			rules.Col("Holder", func(l lease) string { return ptr.Deref(l.Spec.HolderIdentity, "") }),
			rules.Age[lease](),
		},
	}
}
