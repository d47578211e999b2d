package kinds

import (
	"slices"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

func namespaceRules() rules[*corev1.Namespace] {
	type namespace = *corev1.Namespace
	label := func(n namespace) {
		if n.Name != "" {
			metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelMetadataName, n.Name)
		}
	}
	return rules[namespace]{
		shortNames: []string{"ns"},
		name:       apivalidation.ValidateNamespaceName,
		defaults:   label,
		create: func(n namespace) {
			label(n)
			n.Status.Phase = corev1.NamespaceActive
			if !slices.Contains(n.Spec.Finalizers, corev1.FinalizerKubernetes) {
				n.Spec.Finalizers = append(n.Spec.Finalizers, corev1.FinalizerKubernetes)
			}
		},
		update: func(n, old namespace, subresource string) {
			if subresource != "finalize" {
				n.Spec.Finalizers = old.Spec.Finalizers
			}
		},
		fields: func(n namespace) fields.Set { return fields.Set{"status.phase": string(n.Status.Phase)} },
		columns: []column[namespace]{
			col("Status", func(n namespace) string { return string(n.Status.Phase) }),
			ageColumn[namespace](),
		},
		adjust: func(r *Resource) {
			r.Subresources = append(r.Subresources, "finalize")
			r.Deletion.Begin = func(obj store.Object) { obj.(namespace).Status.Phase = corev1.NamespaceTerminating }
			r.Deletion.Held = func(obj store.Object) bool { return len(obj.(namespace).Spec.Finalizers) > 0 }
		},
	}
}

func nodeRules() rules[*corev1.Node] {
	type node = *corev1.Node
	return rules[node]{
		shortNames: []string{"no"},
		keepStatus: true,
		fields: func(n node) fields.Set {
			return fields.Set{"spec.unschedulable": strconv.FormatBool(n.Spec.Unschedulable)}
		},
		columns: []column[node]{
			col("Status", func(n node) string {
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
			ageColumn[node](),
			col("Version", func(n node) string { return n.Status.NodeInfo.KubeletVersion }),
		},
	}
}

func leaseRules() rules[*coordinationv1.Lease] {
	type lease = *coordinationv1.Lease
	return rules[lease]{
		upsert:    true,
		versioned: true,
		validate: func(l lease) field.ErrorList {
			var p problems
			if seconds := ptr.Deref(l.Spec.LeaseDurationSeconds, 1); seconds <= 0 {
				p.invalid(specPath.Child("leaseDurationSeconds"), seconds, "must be greater than 0")
			}
			return p.list
		},
		columns: []column[lease]{
			col("Holder", func(l lease) string { return ptr.Deref(l.Spec.HolderIdentity, "") }),
			ageColumn[lease](),
		},
	}
}
