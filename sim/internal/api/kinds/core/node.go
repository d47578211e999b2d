package core

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func nodeRules() rules.Kind[*corev1.Node] {
	type node = *corev1.Node
	return rules.Kind[node]{
		ShortNames: []string{"no"},
		KeepStatus: true,
		ValidateUpdate: func(f check.Field, n, old node) {
			f.At("spec.podCIDRs").Forbid(len(old.Spec.PodCIDRs) > 0 && !slices.Equal(n.Spec.PodCIDRs, old.Spec.PodCIDRs), "may not change once set")
			f.At("spec.providerID").Forbid(old.Spec.ProviderID != "" && n.Spec.ProviderID != old.Spec.ProviderID, "may not change once set")
		},
		ValidateStatus: func(f check.Field, n, _ node) {
			seen := sets.New[string]()
			for i, address := range n.Status.Addresses {
				f.At("status.addresses").Index(i).Unique(fmt.Sprint(address), seen)
			}
		},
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

var nodeTypes = []check.Entry{
	check.Type[corev1.Node]{Check: func(f check.Field, n *corev1.Node) {
		seen := sets.New[string]()
		for i, taint := range n.Spec.Taints {
			at := f.At("metadata.taints").Index(i)
			at.At("key").Is(&taint.Key, check.QualifiedName)
			at.At("value").Is(taint.Value, check.LabelValue)
			at.At("effect").Is(taint.Effect, podspec.TaintEffect.Required())
			at.Unique(taint.Key+":"+string(taint.Effect), seen)
		}
	}},
	check.Type[corev1.NodeSpec]{Fields: check.Fields{"podCIDRs": check.CIDR}, Default: func(s *corev1.NodeSpec) {
		if s.PodCIDR != "" && (len(s.PodCIDRs) == 0 || s.PodCIDRs[0] != s.PodCIDR) {
			s.PodCIDRs = []string{s.PodCIDR}
		} else if len(s.PodCIDRs) > 0 {
			s.PodCIDR = s.PodCIDRs[0]
		}
	}},
	check.Type[corev1.NodeStatus]{
		Default: func(s *corev1.NodeStatus) {
			if s.Allocatable == nil {
				s.Allocatable = s.Capacity.DeepCopy()
			}
			podspec.RoundUp(s.Capacity, s.Allocatable)
		},
		Check: func(f check.Field, s *corev1.NodeStatus) {
			for key, list := range map[string]corev1.ResourceList{"capacity": s.Capacity, "allocatable": s.Allocatable} {
				for name, amount := range list {
					podspec.CheckAmount(f.At(key).At(string(name)), name, amount)
				}
			}
		},
	},
}
