package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func namespaceRules() rules.Kind[*corev1.Namespace] {
	type namespace = *corev1.Namespace
	return rules.Kind[namespace]{
		ShortNames: []string{"ns"},
		Name:       apivalidation.ValidateNamespaceName,
		ValidateStatus: func(f check.Field, n, _ namespace) {
			want := corev1.NamespaceActive
			if n.DeletionTimestamp != nil {
				want = corev1.NamespaceTerminating
			}
			f.At("status.Phase").Want(n.Status.Phase == want, n.Status.Phase, "must be 'Terminating' if `deletionTimestamp` is set, and otherwise 'Active'")
		},
		Create: func(n namespace) {
			defaultNamespace(n)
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

var namespaceTypes = []check.Entry{
	check.Type[corev1.Namespace]{Default: defaultNamespace},
	check.Type[corev1.NamespaceSpec]{Fields: check.Fields{"finalizers": check.Items(check.All(check.QualifiedName, rules.Finalizer))}},
}

func defaultNamespace(n *corev1.Namespace) {
	check.Default(&n.Status.Phase, corev1.NamespaceActive)
	if n.Name != "" {
		metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelMetadataName, n.Name)
	}
}
