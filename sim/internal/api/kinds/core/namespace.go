package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func namespaceRules() rules.Kind[*corev1.Namespace] {
	type namespace = *corev1.Namespace
	label := func(n namespace) {
		if n.Name != "" {
			metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelMetadataName, n.Name)
		}
	}
	return rules.Kind[namespace]{
		ShortNames: []string{"ns"},
		Name:       apivalidation.ValidateNamespaceName,
		Defaults:   label,
		Create: func(n namespace) {
			label(n)
			n.Status.Phase = corev1.NamespaceActive
			if !slices.Contains(n.Spec.Finalizers, corev1.FinalizerKubernetes) {
				n.Spec.Finalizers = append(n.Spec.Finalizers, corev1.FinalizerKubernetes)
			}
		},
		Update: func(n, old namespace, subresource string) {
			if subresource != "finalize" {
				n.Spec.Finalizers = old.Spec.Finalizers
			}
		},
		Fields: func(n namespace) fields.Set { return fields.Set{"status.phase": string(n.Status.Phase)} },
		Columns: []rules.Column[namespace]{
			rules.Col("Status", func(n namespace) string { return string(n.Status.Phase) }),
			rules.Age[namespace](),
		},
		Adjust: func(r *kinds.Resource) {
			r.Subresources = append(r.Subresources, "finalize")
			r.Deletion.Begin = func(obj store.Object) { obj.(namespace).Status.Phase = corev1.NamespaceTerminating }
			r.Deletion.Blocked = func(obj store.Object) bool { return len(obj.(namespace).Spec.Finalizers) > 0 }
		},
	}
}
