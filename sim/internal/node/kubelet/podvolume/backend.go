package podvolume

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Backend is the storage behind volumes, as volume plugins and CSI drivers are to a real kubelet. Its methods are safe
// for concurrent use, and each call may be repeated. [disk.Folders] implements it.
type Backend interface {
	// MountInline returns the host path of a volume that a pod defines in its own spec, such as an emptyDir.
	MountInline(pod *corev1.Pod, spec *corev1.Volume) (dir string, err error)
	// MountPersistent returns the host path of a PersistentVolume on a node.
	MountPersistent(pv *corev1.PersistentVolume, node string) (dir string, err error)
	// Attach attaches a PV to a pod, or fails if the PV is attached to another pod or node and its access modes forbid
	// sharing.
	Attach(pv *corev1.PersistentVolume, pod *corev1.Pod) error
	// Detach detaches the named PV from a pod.
	Detach(volume string, pod types.UID)
	// OnDetach registers a function to be called after each Detach. OnDetach itself must be called before any pod runs.
	OnDetach(func())
	// Used returns how many bytes are in use on a volume that is mounted at dir.
	Used(pv *corev1.PersistentVolume, dir string) int64
}
