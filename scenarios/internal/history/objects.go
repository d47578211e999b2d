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

func StorageOf(c *v1alpha1.EtcdCluster) v1alpha1.Storage {
	if c.Spec.Storage == nil {
		return v1alpha1.Storage{}
	}
	return *c.Spec.Storage
}

// LastClaim is the last of the scenario's claims that a volume was bound to. On a shared cluster, most have none.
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

// Reclaimable says whether a volume may be erased: it was never used, or its claim has gone and its policy is Delete.
func Reclaimable(changes recorder.Changes, volume *corev1.PersistentVolume) bool {
	claim, used := LastClaim(changes, volume)
	return !used || claim.Gone && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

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

func BackupComplete(b *v1alpha1.EtcdBackup) bool {
	return meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionComplete)
}

func ReasonOf(conditions []metav1.Condition, kind string) string {
	if c := meta.FindStatusCondition(conditions, kind); c != nil {
		return c.Reason
	}
	return ""
}

func MemberOf(claim *corev1.PersistentVolumeClaim) string {
	return strings.TrimPrefix(claim.Name, "etcd-data-")
}

func Mounts(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
}
