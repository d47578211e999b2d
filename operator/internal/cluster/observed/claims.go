package observed

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// Unbound says whether a PVC has never been given a volume.
func Unbound(claim *corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == "" }

// ClassOf returns the name of a PVC's storage class, or "" if it has none.
func ClassOf(claim *corev1.PersistentVolumeClaim) string {
	return *cmp.Or(claim.Spec.StorageClassName, new(""))
}

// Requested returns the size that a PVC asks for.
func Requested(claim *corev1.PersistentVolumeClaim) resource.Quantity {
	return claim.Spec.Resources.Requests[corev1.ResourceStorage]
}

// Capacity returns the size that a PVC has, which is zero until it is bound.
func Capacity(claim *corev1.PersistentVolumeClaim) resource.Quantity {
	return claim.Status.Capacity[corev1.ResourceStorage]
}

// ResizeError returns the storage back end's reason for a failed expansion, or "" if none has failed.
func ResizeError(claim *corev1.PersistentVolumeClaim) string {
	for _, c := range claim.Status.Conditions {
		if c.Type == corev1.PersistentVolumeClaimControllerResizeError || c.Type == corev1.PersistentVolumeClaimNodeResizeError {
			return cmp.Or(kube.Truncate(c.Message), string(c.Type))
		}
	}
	switch state := claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]; state {
	case corev1.PersistentVolumeClaimControllerResizeInfeasible, corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return string(state)
	}
	return ""
}

// ResizeErrorIsStale says whether a PVC's error is about an earlier request. A new request does not by itself clear the
// PVC's conditions.
func ResizeErrorIsStale(claim *corev1.PersistentVolumeClaim) bool {
	allocated, ok := claim.Status.AllocatedResources[corev1.ResourceStorage]
	return ok && allocated.Cmp(Requested(claim)) != 0
}

// ResizerAnswered says whether a CSI resizer has begun or finished its part of an expansion.
func ResizerAnswered(claim *corev1.PersistentVolumeClaim) bool {
	return hasCondition(claim, corev1.PersistentVolumeClaimResizing) && ResizeError(claim) == "" || AwaitsNode(claim)
}

// AwaitsNode says whether a PVC's volume has grown, and a kubelet has yet to grow the file system on it.
func AwaitsNode(claim *corev1.PersistentVolumeClaim) bool {
	return hasCondition(claim, corev1.PersistentVolumeClaimFileSystemResizePending)
}

func hasCondition(claim *corev1.PersistentVolumeClaim, kind corev1.PersistentVolumeClaimConditionType) bool {
	return slices.ContainsFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

// NodeReady says whether a node exists and is ready.
func NodeReady(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
