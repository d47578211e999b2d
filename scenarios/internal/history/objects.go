package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// StorageOf returns spec.storage, or the zero value if it is not set.
func StorageOf(c *v1alpha1.EtcdCluster) v1alpha1.Storage {
	if c.Spec.Storage == nil {
		return v1alpha1.Storage{}
	}
	return *c.Spec.Storage
}

// LastClaim returns the last state of the claim to which a volume was last bound. found is false if that was none of the
// scenario's claims, as for most volumes of a shared Kubernetes cluster.
func LastClaim(changes recorder.Changes, volume *corev1.PersistentVolume) (claim recorder.Change, found bool) {
	var uid types.UID
	for _, state := range recorder.States[*corev1.PersistentVolume](changes) {
		if state.UID == volume.UID && state.Status.Phase == corev1.VolumeBound && state.Spec.ClaimRef != nil {
			uid = state.Spec.ClaimRef.UID
		}
	}
	for change, state := range recorder.States[*corev1.PersistentVolumeClaim](changes) {
		if state.UID == uid {
			claim, found = change, true
		}
	}
	return claim, found
}

// Reclaimable reports whether a volume may be erased: either the scenario never used it, or its claim is gone and its
// reclaim policy is Delete.
func Reclaimable(changes recorder.Changes, volume *corev1.PersistentVolume) bool {
	claim, used := LastClaim(changes, volume)
	return !used || claim.Gone && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

// DeletedAt returns when the deletion of an object was first seen. The object must have been deleted.
func DeletedAt(changes recorder.Changes, last recorder.Change) time.Time {
	return changes[slices.IndexFunc(changes, func(c recorder.Change) bool { return c.Object.GetUID() == last.Object.GetUID() && c.Deleted() })].At
}

// DescribeConditions lists the conditions that have a message, each on a line of its own.
func DescribeConditions(conditions []metav1.Condition) string {
	var lines []string
	for _, c := range conditions {
		if c.Message != "" {
			lines = append(lines, fmt.Sprintf("\n  %s=%s (%s): %s", c.Type, c.Status, c.Reason, c.Message))
		}
	}
	if len(lines) == 0 {
		return "no conditions"
	}
	return strings.Join(lines, "")
}

// BackupComplete reports whether a backup's condition Complete is true.
func BackupComplete(b *v1alpha1.EtcdBackup) bool {
	return meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionComplete)
}

// ReasonOf returns the reason of the condition of the given type, or an empty string if there is none.
func ReasonOf(conditions []metav1.Condition, kind string) string {
	if c := meta.FindStatusCondition(conditions, kind); c != nil {
		return c.Reason
	}
	return ""
}

// MemberOf returns the name of the member for which the operator has made a claim.
func MemberOf(claim *corev1.PersistentVolumeClaim) string {
	return strings.TrimPrefix(claim.Name, "etcd-data-")
}

// Mounts reports whether a pod has the named claim among its volumes.
func Mounts(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
}
