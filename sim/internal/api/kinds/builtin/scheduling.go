package builtin

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

const highestUserPriority = 1_000_000_000

func schedulingGroup() rules.Group {
	type class = *schedulingv1.PriorityClass
	return rules.Group{
		Kinds: rules.Kinds{"priorityclasses.scheduling.k8s.io": rules.Kind[class]{
			ShortNames: []string{"pc"},
			Create:     func(c class) { c.Generation = 1 },
			ValidateCreate: func(f check.Field, c class) {
				reserved := strings.HasPrefix(c.Name, "system-")
				f.At("metadata.name").Forbid(reserved, "priority class names with 'system-' prefix are reserved for system use only")
				f.At("value").Forbid(!reserved && c.Value > highestUserPriority, fmt.Sprint("maximum allowed value of a user defined priority is ", highestUserPriority))
				f.At("preemptionPolicy").Is(c.PreemptionPolicy, check.OneOf("PreemptLowerPriority", "Never"))
			},
			ValidateUpdate: func(f check.Field, c, old class) {
				f.At("value").Immutable(c.Value, old.Value)
				f.At("preemptionPolicy").Immutable(c.PreemptionPolicy, old.PreemptionPolicy)
			},
		}},
		Types: []check.Entry{check.Type[schedulingv1.PriorityClass]{Default: func(c class) { check.Default(&c.PreemptionPolicy, new(corev1.PreemptLowerPriority)) }}},
	}
}
