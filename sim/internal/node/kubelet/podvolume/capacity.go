package podvolume

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// refusedInUse is what the kubelet reports when a driver grows file systems only offline.
const refusedInUse = "failed to expand pvc with Expander.NodeExpand failed to expand the volume : " +
	"rpc error: code = FailedPrecondition desc = the file system cannot grow while the volume is in use"

// provisioned reports whether the simulator's driver made the volume. Only such a volume can fill up or grow.
func (v *volume) provisioned() bool { return v.pv != nil && disk.Ours(v.pv) }

// CanFill reports whether any of the pod's volumes has a capacity that is enforced.
func (s *Set) CanFill() bool {
	for _, v := range *s.mounted.Load() {
		if v.provisioned() {
			return true
		}
	}
	return false
}

// FullMount returns a writable mount of the container that is over its capacity, or nil.
func (s *Set) FullMount(pod *corev1.Pod, spec *corev1.Container) *corev1.VolumeMount {
	for i, m := range spec.VolumeMounts {
		v := (*s.mounted.Load())[m.Name]
		if m.ReadOnly || v == nil || !v.provisioned() {
			continue
		}
		if s.Backend.Used(v.pv, v.dir) > s.capacity(pod, v) {
			return &spec.VolumeMounts[i]
		}
	}
	return nil
}

// capacity returns the size of a volume's file system. That is the capacity in the PVC's status, since the
// PersistentVolume grows before its file system does.
func (s *Set) capacity(pod *corev1.Pod, v *volume) int64 {
	if claim, err := s.Claims.PersistentVolumeClaims(pod.Namespace).Get(v.claim); err == nil {
		v.size = max(v.size, claim.Status.Capacity.Storage().Value())
	}
	return v.size
}

// expandVolumes grows the file system of each volume whose PVC has a file system resize pending. If the StorageClass
// supports only offline expansion, it does so only when mounting is true, and otherwise reports an error on the PVC.
func (s *Set) expandVolumes(ctx context.Context, pod *corev1.Pod, mounting bool) error {
	for _, v := range *s.mounted.Load() {
		if !v.provisioned() {
			continue
		}
		claim, err := s.Claims.PersistentVolumeClaims(pod.Namespace).Get(v.claim)
		if mounting {
			claim, err = s.Client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, v.claim, metav1.GetOptions{})
			if err != nil {
				return err
			}
		}
		if err != nil {
			continue
		}
		if err := s.expandVolume(ctx, pod, v, claim.DeepCopy(), mounting); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) expandVolume(ctx context.Context, pod *corev1.Pod, v *volume, claim *corev1.PersistentVolumeClaim, mounting bool) (err error) {
	claims, state := s.Client.CoreV1().PersistentVolumeClaims(claim.Namespace), disk.ResizeState(claim)
	inUse := !mounting && disk.Expansion(v.pv.Spec.CSI.VolumeAttributes[disk.ExpansionParameter]) == disk.Offline
	size := *claim.Status.AllocatedResources.Storage()
	switch pv, missing := s.PersistentVolumes.Get(v.pv.Name); {
	case state == corev1.PersistentVolumeClaimNodeResizePending:
		claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] = corev1.PersistentVolumeClaimNodeResizeInProgress
		if inUse {
			claim.Status.Conditions = append(claim.Status.Conditions, corev1.PersistentVolumeClaimCondition{
				Type: corev1.PersistentVolumeClaimNodeResizeError, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(), Message: refusedInUse,
			})
		}
		if claim, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil || inUse {
			return err
		}
	case inUse:
		return nil
	case state == corev1.PersistentVolumeClaimNodeResizeInProgress:
	case missing == nil && size.IsZero() && pv.Spec.Capacity.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		// Somebody has grown the volume with no resizer.
		size = *pv.Spec.Capacity.Storage()
	default:
		return nil
	}
	claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: size}
	disk.SetResizeState(claim, "")
	if _, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return err
	}
	v.size = size.Value()
	message := fmt.Sprintf("MountVolume.NodeExpandVolume succeeded for volume %q %s", v.pv.Name, pod.Spec.NodeName)
	s.Recorder.Event(claim, corev1.EventTypeNormal, "FileSystemResizeSuccessful", message)
	s.Recorder.Event(pod, corev1.EventTypeNormal, "FileSystemResizeSuccessful", message)
	return nil
}
