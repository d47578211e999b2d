package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
)

// The operator puts these labels on a volume that it retains when its namespace is deleted.
const labelNamespace, labelFormerPolicy = "etcd.holdfast.dev/namespace", "etcd.holdfast.dev/former-policy"

// DeleteNamespace deletes the cluster's namespace. It records that as a loss of every member's data, unless the data is on
// claims that the operator has made and the deletion policy is not Delete.
func DeleteNamespace(s *scene.Scene) error {
	cluster, _ := s.Cluster.Record.Latest()
	if storage := cluster.Spec.Storage; storage == nil || storage.ClaimName != "" || storage.Volume != nil || storage.DeletionPolicy == v1alpha1.DeletionDelete {
		LoseEveryMember(s)
	}
	name := s.Cluster.Key.Namespace
	s.AddCleanup(func(ctx context.Context) error { return releaseKeptVolumes(s, ctx, name) })
	return errors.Join(s.ListVolumes(), s.Kube.Delete(s.Ctx, scene.NamespaceNamed(name)))
}

// LoseEveryMember records that every member is about to lose its data.
func LoseEveryMember(s *scene.Scene) {
	// Include the pods from when the cluster first became ready, since they may have been deleted already.
	for _, pod := range slices.AppendSeq(s.Cluster.EveryPod(), maps.Keys(s.Cluster.Baseline.Pods)) {
		s.Cluster.Inject(pod, recorder.Destroyed)
	}
}

// NamespaceGone waits until the cluster's namespace has been removed.
func NamespaceGone(s *scene.Scene) error {
	return s.AwaitGone(scene.NamespaceNamed(s.Cluster.Key.Namespace))
}

// CreateNamespaceAgain creates the cluster's namespace again after the scenario has deleted it.
func CreateNamespaceAgain(s *scene.Scene) error {
	_, err := s.NewNamespace(metav1.ObjectMeta{Name: s.Cluster.Key.Namespace, Labels: map[string]string{scene.PodSecurity: "restricted"}})
	return err
}

// releaseKeptVolumes gives the reclaim policy Delete back to the volumes that the operator has retained from a namespace,
// so that Kubernetes removes them.
func releaseKeptVolumes(s *scene.Scene, ctx context.Context, namespace string) error {
	var volumes corev1.PersistentVolumeList
	err := s.Kube.List(ctx, &volumes, client.MatchingLabels{labelNamespace: namespace, labelFormerPolicy: string(corev1.PersistentVolumeReclaimDelete)})
	for _, volume := range volumes.Items {
		err = errors.Join(err, client.IgnoreNotFound(s.Merge(&volume, `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)))
	}
	return err
}
