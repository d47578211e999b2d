package render

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// These annotations record on a pod or a PVC what it was made from.
const (
	annotationRevision = "etcd.holdfast.dev/revision"
	annotationLayout   = "etcd.holdfast.dev/layout"
)

// RunsProcess reports whether a pod was created with the given etcd settings. They do not include the agent's image, so
// an upgrade of the operator restarts nothing.
func RunsProcess(pod *corev1.Pod, p state.Process) bool {
	return pod.Annotations[annotationRevision] == digest(p)
}

// LayoutOf returns the storage generation that a pod or PVC was created for. The number rises with each move to other
// storage; see [state.AppliedSpec].
func LayoutOf(o metav1.Object) int {
	layout, _ := strconv.Atoi(o.GetAnnotations()[annotationLayout])
	return layout
}

// Temporary says whether a member's data is erased when its pod is deleted.
func Temporary(pod *corev1.Pod) bool { return state.GoesWithPod(dataSource(pod)) }

// MountedClaim returns the name of the PVC that holds a pod's data, or "" if no PVC does.
func MountedClaim(pod *corev1.Pod) string {
	if claim := dataSource(pod).PersistentVolumeClaim; claim != nil {
		return claim.ClaimName
	}
	return ""
}

func dataSource(pod *corev1.Pod) corev1.VolumeSource {
	for _, v := range pod.Spec.Volumes {
		if v.Name == DataVolume {
			return v.VolumeSource
		}
	}
	// An older operator's pod may keep its data in the container, which lasts no longer than an emptyDir.
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

func digest[T any](value T) string { return protocol.Digest(state.JSON(value)) }
