package core

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func nodeRules() rules.Kind[*corev1.Node] {
	type node = *corev1.Node
	return rules.Kind[node]{
		ShortNames: []string{"no"},
		KeepStatus: true,
		Fields: func(n node) fields.Set {
			return fields.Set{"spec.unschedulable": strconv.FormatBool(n.Spec.Unschedulable)}
		},
		Columns: []rules.Column[node]{
			rules.Col("Status", func(n node) string {
				status := "NotReady"
				for _, c := range n.Status.Conditions {
					if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
						status = "Ready"
					}
				}
				if n.Spec.Unschedulable {
					status += ",SchedulingDisabled"
				}
				return status
			}),
			rules.Age[node](),
			rules.Col("Version", func(n node) string { return n.Status.NodeInfo.KubeletVersion }),
		},
	}
}
