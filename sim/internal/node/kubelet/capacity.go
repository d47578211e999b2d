package kubelet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// usagePeriod is how often the driver's volumes are measured, before it is scaled.
const usagePeriod = 2 * time.Second

// enforceCapacity ends each container that can write to a volume which holds more than its capacity.
func (w *worker) enforceCapacity() {
	for _, v := range *w.mounted.Load() {
		if v.pv == nil || !disk.Ours(v.pv) {
			continue
		}
		if period := w.Speed.Scale(usagePeriod); time.Since(w.measured) >= period {
			w.measured = time.Now()
			w.failWhereFull()
		}
		w.wakeAt(w.measured.Add(w.Speed.Scale(usagePeriod)))
		return
	}
}

func (w *worker) failWhereFull() {
	for _, c := range w.containers {
		if r := c.current.Load(); c.running() {
			if full := w.fullVolume(r.spec); full != nil {
				r.failForSpace(full)
			}
		}
	}
}

// fullVolume returns a writable mount of the container that is over its capacity, or nil.
func (w *worker) fullVolume(spec *corev1.Container) *corev1.VolumeMount {
	for i, m := range spec.VolumeMounts {
		v := (*w.mounted.Load())[m.Name]
		if m.ReadOnly || v == nil || v.pv == nil || !disk.Ours(v.pv) {
			continue
		}
		if disk.Usage(v.dir)+w.Ballast.On(v.pv.Name) > w.capacity(v) {
			return &spec.VolumeMounts[i]
		}
	}
	return nil
}

// capacity is the size of the file system. That is the claim's, since the volume grows first.
func (w *worker) capacity(v *volume) int64 {
	if claim, err := w.claims.PersistentVolumeClaims(w.pod.Namespace).Get(v.claim); err == nil {
		v.size = max(v.size, claim.Status.Capacity.Storage().Value())
	}
	return v.size
}

func (r *run) failForSpace(m *corev1.VolumeMount) {
	fmt.Fprintf(r.log, "write %s: no space left on device\n", m.MountPath)
	r.abort(1, "Error")
}

// expandVolumes grows the file system of each volume that waits for it. An
// offline driver's is grown only while it is being mounted.
func (w *worker) expandVolumes(ctx context.Context, mounting bool) error {
	for _, v := range *w.mounted.Load() {
		if v.pv == nil || !disk.Ours(v.pv) {
			continue
		}
		claim, err := w.claims.PersistentVolumeClaims(w.pod.Namespace).Get(v.claim)
		if mounting {
			claim, err = w.Client.CoreV1().PersistentVolumeClaims(w.pod.Namespace).Get(ctx, v.claim, metav1.GetOptions{})
			if err != nil {
				return err
			}
		}
		if err != nil {
			continue
		}
		state := disk.ResizeState(claim)
		offline := disk.Expansion(v.pv.Spec.CSI.VolumeAttributes[disk.ExpansionParameter]) == disk.Offline
		if state == corev1.PersistentVolumeClaimNodeResizeInProgress || state == corev1.PersistentVolumeClaimNodeResizePending && (mounting || !offline) {
			if err := w.expand(ctx, v, claim.DeepCopy()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) expand(ctx context.Context, v *volume, claim *corev1.PersistentVolumeClaim) (err error) {
	claims := w.Client.CoreV1().PersistentVolumeClaims(claim.Namespace)
	claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] = corev1.PersistentVolumeClaimNodeResizeInProgress
	if claim, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return err
	}
	size := *claim.Status.AllocatedResources.Storage()
	claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: size}
	disk.SetResizeState(claim, "")
	if _, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return err
	}
	v.size = size.Value()
	message := fmt.Sprintf("MountVolume.NodeExpandVolume succeeded for volume %q %s", v.pv.Name, w.pod.Spec.NodeName)
	w.Recorder.Event(claim, corev1.EventTypeNormal, "FileSystemResizeSuccessful", message)
	w.Recorder.Event(w.pod, corev1.EventTypeNormal, "FileSystemResizeSuccessful", message)
	return nil
}
