package scene

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// NamespaceNamed returns a Namespace that has only its name, for use in a patch or a deletion.
func NamespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// removeNamespace deletes one of the scenario's namespaces. It first deletes the clusters, the backups and their claims,
// because the operator would otherwise retain their volumes.
func (s *Scene) removeNamespace(name string) error {
	err := s.Eventually("the clusters and claims of namespace "+name+" to go", func() error {
		var clusters v1alpha1.EtcdClusterList
		var claims corev1.PersistentVolumeClaimList
		err := errors.Join(s.Kube.List(s.Ctx, &clusters, client.InNamespace(name)), s.Kube.List(s.Ctx, &claims, client.InNamespace(name), client.HasLabels{v1alpha1.LabelCluster}))
		for _, c := range clusters.Items {
			if c.Spec.Storage != nil {
				err = errors.Join(err, s.Merge(&c, `{"spec":{"storage":{"deletionPolicy":"Delete"}}}`))
			}
			err = errors.Join(err, s.Kube.Delete(s.Ctx, &c))
		}
		if err != nil || len(clusters.Items) > 0 {
			return errors.Join(err, Expect(len(clusters.Items) == 0, "%d clusters are left", len(clusters.Items)))
		}
		err = s.Kube.DeleteAllOf(s.Ctx, &v1alpha1.EtcdBackup{}, client.InNamespace(name))
		for _, claim := range claims.Items {
			err = errors.Join(err, client.IgnoreNotFound(s.Kube.Delete(s.Ctx, &claim)))
		}
		protected := slices.ContainsFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool {
			return controllerutil.ContainsFinalizer(&c, v1alpha1.Finalizer)
		})
		return errors.Join(err, Expect(!protected, "a claim still has the operator's finalizer"))
	})
	if deleteErr := s.Kube.Delete(s.Ctx, NamespaceNamed(name)); !apierrors.IsConflict(deleteErr) {
		err = errors.Join(err, client.IgnoreNotFound(deleteErr))
	}
	return err
}

// NewNamespace creates a namespace, starts to record its objects, and returns its name. The namespace may be one that the
// scenario has deleted earlier.
func (s *Scene) NewNamespace(meta metav1.ObjectMeta) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: meta}
	if err := s.Kube.Create(s.Ctx, namespace); err != nil {
		return "", err
	}
	if slices.Contains(s.Namespaces, namespace.Name) {
		s.Recorder.Sync()
		s.Recorder.MarkNamespaceDeletion(namespace.Name, false)
		return namespace.Name, nil
	}
	s.Namespaces = append(s.Namespaces, namespace.Name)
	return namespace.Name, s.recordNamespace(namespace.Name)
}
