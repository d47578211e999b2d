package history

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// StoreOf returns the object store to which a cluster's spec sends its backups, or nil.
func StoreOf(cluster *v1alpha1.EtcdCluster) *v1alpha1.ObjectStore {
	if cluster == nil || cluster.Spec.Backup == nil {
		return nil
	}
	return cluster.Spec.Backup.ObjectStore
}

// Continuous reports whether a cluster's spec asks for continuous backup.
func Continuous(cluster *v1alpha1.EtcdCluster) bool {
	return StoreOf(cluster) != nil && ptr.Deref(cluster.Spec.Backup.Continuous, true)
}

// IsWriter reports whether a Job or a pod is one of a cluster's continuous backup.
func IsWriter(o client.Object, cluster client.ObjectKey) bool {
	labels := o.GetLabels()
	return o.GetNamespace() == cluster.Namespace && labels[v1alpha1.LabelCluster] == cluster.Name+".backup" && labels["app.kubernetes.io/component"] == "follow"
}

// Writers returns the existing Jobs or pods of a cluster's continuous backup.
func Writers[T client.Object](h recorder.History, c recorder.Cluster) []T {
	return slices.DeleteFunc(recorder.Existing[T](h.Changes), func(o T) bool { return !IsWriter(o, c.Key) })
}

// OthersWroteUntil returns until when another pod may have changed a cluster's folder in the bucket beside the given pod of
// its continuous backup, or the zero time if none has. The others are those that have taken or erased a backup, and other
// writers, which may have lost their labels. An attempt at a backup that fails does not count, since it may be repeated forever.
func OthersWroteUntil(h recorder.History, c recorder.Cluster, writer *corev1.Pod) (until time.Time) {
	started := false
	for change, pod := range recorder.States[*corev1.Pod](h.Changes) {
		owner, kind := pod.Labels[v1alpha1.LabelCluster], pod.Spec.Containers[0].Name
		switch {
		case pod.UID == writer.UID:
			started = true
		case !started || pod.Namespace != c.Key.Namespace || owner != "" && owner != c.Key.Name+".backup":
		case kind == "follow", (kind == "take" || kind == "erase") && slices.ContainsFunc(pod.Status.ContainerStatuses, succeeded):
			until = change.At
		}
	}
	return until
}

func succeeded(s corev1.ContainerStatus) bool {
	return s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
}
