package builtin

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func nodeGroup() rules.Group {
	type class = *nodev1.RuntimeClass
	return rules.Group{
		Kinds: rules.Kinds{"runtimeclasses.node.k8s.io": rules.Kind[class]{
			Upsert:         true,
			RequireVersion: true,
			AnyFinalizer:   true,
			ValidateUpdate: func(f check.Field, c, old class) { f.At("handler").Immutable(c.Handler, old.Handler) },
		}},
		Types: []check.Entry{
			check.Type[nodev1.RuntimeClass]{Fields: check.Fields{"handler": check.DNSLabel.Required()}},
			check.Type[nodev1.Overhead]{Check: func(f check.Field, o *nodev1.Overhead) { f.Walk(&corev1.ResourceRequirements{Limits: o.PodFixed}) }},
			check.Type[nodev1.Scheduling]{Fields: check.Fields{"nodeSelector": check.Labels, "tolerations": check.Named("tolerations.tolerations")}, Check: func(f check.Field, s *nodev1.Scheduling) {
				seen := sets.New[string]()
				for i, t := range s.Tolerations {
					f.At("tolerations").Index(i).Unique(fmt.Sprintf("%s %s %s:%s", t.Key, t.Operator, t.Value, t.Effect), seen)
				}
			}},
		},
	}
}
