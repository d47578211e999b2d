package volume

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// slowExpansion is how long a volume takes to grow if its StorageClass asks for slow expansion, before division by the
// simulator's speed.
const slowExpansion = 20 * time.Second

var errBackend = errors.New("rpc error: code = Internal desc = the back end failed to expand the volume")

type resizer struct {
	base
	// began holds the time at which each slow expansion began, by PVC UID.
	began sync.Map
}

// NewResizer returns the controller that grows the PVs of the simulator's CSI driver. The kubelet then grows their file
// systems.
func NewResizer(env controller.Env) controller.Runner {
	r := &resizer{}
	r.init(env, r.sync, nil)
	return r
}

func (r *resizer) sync(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	request, state := *claim.Spec.Resources.Requests.Storage(), disk.ResizeState(claim)
	atNode := state == corev1.PersistentVolumeClaimNodeResizePending || state == corev1.PersistentVolumeClaimNodeResizeInProgress
	if claim.Status.Phase != corev1.ClaimBound || request.Cmp(*claim.Status.Capacity.Storage()) <= 0 || atNode {
		return nil
	}
	pv, err := r.liveVolume(ctx, claim.Spec.VolumeName)
	if pv == nil || err != nil {
		return err
	}
	parameters, err := r.parameters(ctx, pv)
	if err != nil {
		return err
	}
	if state == "" {
		r.Recorder.Event(claim, corev1.EventTypeNormal, "ExternalExpanding", "waiting for an external controller to expand this PVC")
	}
	if parameters.Expansion == disk.Never {
		return nil
	}
	target := request
	// An expansion that may still succeed is completed first, even if the request has changed meanwhile.
	if state == corev1.PersistentVolumeClaimControllerResizeInProgress && parameters.Expansion != disk.Error {
		target = *claim.Status.AllocatedResources.Storage()
	}
	if state == "" || !target.Equal(*claim.Status.AllocatedResources.Storage()) {
		claim.Status.AllocatedResources = corev1.ResourceList{corev1.ResourceStorage: target}
		disk.SetResizeState(claim, corev1.PersistentVolumeClaimControllerResizeInProgress, resizing)
		if claim, err = r.updateClaimStatus(ctx, claim); err != nil {
			return err
		}
		r.Recorder.Eventf(claim, corev1.EventTypeNormal, "Resizing", "External resizer is resizing volume %s", pv.Name)
	}
	return r.attempt(ctx, claim, pv, parameters, target)
}

var resizing = corev1.PersistentVolumeClaimCondition{Type: corev1.PersistentVolumeClaimResizing}

// parameters returns the StorageClass parameters that apply to a PV. It prefers those of the StorageClass as it is now,
// so that recreating a class also affects the PVs already provisioned from it.
func (r *resizer) parameters(ctx context.Context, pv *corev1.PersistentVolume) (disk.Parameters, error) {
	if !disk.Ours(pv) {
		return disk.Parameters{Expansion: disk.Never}, nil
	}
	class, err := r.class(ctx, pv.Spec.StorageClassName)
	if err != nil {
		return disk.Parameters{}, err
	}
	if class != nil {
		return disk.ParseParameters(class.Parameters)
	}
	return disk.ParseParameters(pv.Spec.CSI.VolumeAttributes)
}

func (r *resizer) attempt(ctx context.Context, claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume, parameters disk.Parameters, target resource.Quantity) error {
	if err := parameters.Admit(target); err != nil {
		return r.fail(ctx, claim, corev1.PersistentVolumeClaimControllerResizeInfeasible, err)
	}
	if parameters.Expansion == disk.Error {
		return r.fail(ctx, claim, corev1.PersistentVolumeClaimControllerResizeInProgress, errBackend)
	}
	if parameters.Expansion == disk.Slow {
		began, _ := r.began.LoadOrStore(claim.UID, time.Now())
		if left := r.Speed.Scale(slowExpansion) - time.Since(began.(time.Time)); left > 0 {
			r.AddAfter(cache.MetaObjectToName(claim), left)
			return nil
		}
	}
	if pv.Spec.Capacity.Storage().Cmp(target) < 0 {
		pv.Spec.Capacity[corev1.ResourceStorage] = target
		if _, err := r.updateVolume(ctx, pv); err != nil {
			return err
		}
	}
	disk.SetResizeState(claim, corev1.PersistentVolumeClaimNodeResizePending, resizing, corev1.PersistentVolumeClaimCondition{
		Type: corev1.PersistentVolumeClaimFileSystemResizePending, Message: "Waiting for user to (re-)start a pod to finish file system resize of volume on node.",
	})
	if _, err := r.updateClaimStatus(ctx, claim); err != nil {
		return err
	}
	r.began.Delete(claim.UID)
	r.Recorder.Event(claim, corev1.EventTypeNormal, "FileSystemResizeRequired", "Require file system resize of volume on node")
	return nil
}

// fail records a failed expansion on the PVC. It does not retry: the result can change only if the PVC or its
// StorageClass changes, and either change queues the PVC again.
func (r *resizer) fail(ctx context.Context, claim *corev1.PersistentVolumeClaim, state corev1.ClaimResourceStatus, cause error) error {
	before := claim.Status.DeepCopy()
	disk.SetResizeState(claim, state, resizing, corev1.PersistentVolumeClaimCondition{
		Type: corev1.PersistentVolumeClaimControllerResizeError, Message: fmt.Sprintf("failed to expand pvc with %v", cause),
	})
	if equality.Semantic.DeepEqual(before, &claim.Status) {
		return nil
	}
	_, err := r.updateClaimStatus(ctx, claim)
	if err == nil {
		r.Recorder.Eventf(claim, corev1.EventTypeWarning, "VolumeResizeFailed", "resize volume %q by resizer %q failed: %v", claim.Spec.VolumeName, disk.Driver, cause)
	}
	return err
}
