package provisioner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	slowExpansion = 20 * time.Second
	// mountedBy is an annotation on a volume that lists the pods which were using it when it was expanded.
	mountedBy = "sim.holdfast.dev/mounted-by"
)

// resize takes a PVC's expansion one step further. The status that it writes triggers the reconcile for the next step.
func (p *provisioner) resize(ctx context.Context, claim *corev1.PersistentVolumeClaim, class parameters) (result reconcile.Result, err error) {
	request, allocated := claim.Spec.Resources.Requests.Storage(), claim.Status.AllocatedResources.Storage()
	kind, state := class[expansionParameter], claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]
	if claim.Status.Phase != corev1.ClaimBound || request.Cmp(*claim.Status.Capacity.Storage()) <= 0 || kind == "never" {
		return result, nil
	}
	failure, failedState := class.admit(allocated), corev1.PersistentVolumeClaimControllerResizeInfeasible
	if failure == nil && kind == "error" {
		failure, failedState = errors.New("rpc error: code = Internal desc = the back end failed to expand the volume"), corev1.PersistentVolumeClaimControllerResizeInProgress
	}
	switch {
	case state == corev1.PersistentVolumeClaimNodeResizePending || state == corev1.PersistentVolumeClaimNodeResizeInProgress:
		return result, p.growFileSystem(ctx, claim, kind == "offline")
	case state == "" || failure != nil && !request.Equal(*allocated):
		p.events.Eventf(claim, nil, corev1.EventTypeNormal, "Resizing", "Resize", "External resizer is resizing volume %s", claim.Spec.VolumeName)
		claim.Status.AllocatedResources = corev1.ResourceList{corev1.ResourceStorage: *request}
		claim.Status.Conditions = nil
		return result, p.advance(ctx, claim, corev1.PersistentVolumeClaimControllerResizeInProgress, corev1.PersistentVolumeClaimResizing, "")
	case failure != nil && condition(claim, corev1.PersistentVolumeClaimControllerResizeError) != nil:
		return result, nil
	case failure != nil:
		p.events.Eventf(claim, nil, corev1.EventTypeWarning, "VolumeResizeFailed", "Resize", "resize volume %q by resizer %q failed: %v", claim.Spec.VolumeName, driver, failure)
		return result, p.advance(ctx, claim, failedState, corev1.PersistentVolumeClaimControllerResizeError, "failed to expand pvc with "+failure.Error())
	}
	if began := condition(claim, corev1.PersistentVolumeClaimResizing); began != nil && kind == "slow" {
		if left := slowExpansion - time.Since(began.LastTransitionTime.Time); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
	}
	return result, p.growVolume(ctx, claim, kind == "offline")
}

func condition(claim *corev1.PersistentVolumeClaim, kind corev1.PersistentVolumeClaimConditionType) *corev1.PersistentVolumeClaimCondition {
	for i, c := range claim.Status.Conditions {
		if c.Type == kind {
			return &claim.Status.Conditions[i]
		}
	}
	return nil
}

// advance writes the next state of an expansion and its condition. Of the earlier conditions it keeps only Resizing.
func (p *provisioner) advance(ctx context.Context, claim *corev1.PersistentVolumeClaim, state corev1.ClaimResourceStatus, kind corev1.PersistentVolumeClaimConditionType, message string) error {
	claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: state}
	claim.Status.Conditions = append(
		slices.DeleteFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
			return c.Type != corev1.PersistentVolumeClaimResizing
		}),
		corev1.PersistentVolumeClaimCondition{Type: kind, Status: corev1.ConditionTrue, Message: message, LastTransitionTime: metav1.Now()})
	return p.Status().Update(ctx, claim)
}

func (p *provisioner) growVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, offline bool) error {
	pv, users, err := p.volumeAndUsers(ctx, claim)
	if err != nil {
		return err
	}
	size := claim.Status.AllocatedResources.Storage()
	if pv.Spec.Capacity.Storage().Cmp(*size) < 0 {
		// Grow the disk before updating the PV, since the kubelet may report a local volume as expanded from then on.
		if !offline {
			if err := p.disks.Grow(pv.Name, size.Value()); err != nil {
				return err
			}
		}
		pv.Spec.Capacity[corev1.ResourceStorage] = *size
		metav1.SetMetaDataAnnotation(&pv.ObjectMeta, mountedBy, strings.Join(users, ","))
		if err := p.Update(ctx, pv); err != nil {
			return err
		}
	}
	return p.advance(ctx, claim, corev1.PersistentVolumeClaimNodeResizePending, corev1.PersistentVolumeClaimFileSystemResizePending,
		"Waiting for user to (re-)start a pod to finish file system resize of volume on node.")
}

// growFileSystem does the kubelet's part of an expansion, once a pod uses the volume. For offline expansion that must
// be a pod which started after the volume grew.
func (p *provisioner) growFileSystem(ctx context.Context, claim *corev1.PersistentVolumeClaim, offline bool) error {
	pv, users, err := p.volumeAndUsers(ctx, claim)
	if err != nil || !slices.ContainsFunc(users, func(uid string) bool { return !offline || !strings.Contains(pv.Annotations[mountedBy], uid) }) {
		return err
	}
	if err := p.disks.Grow(pv.Name, pv.Spec.Capacity.Storage().Value()); err != nil {
		return err
	}
	claim.Status.Capacity, claim.Status.Conditions, claim.Status.AllocatedResourceStatuses = pv.Spec.Capacity, nil, nil
	if err := p.Status().Update(ctx, claim); err != nil {
		return err
	}
	p.events.Eventf(claim, nil, corev1.EventTypeNormal, "FileSystemResizeSuccessful", "Resize", "MountVolume.NodeExpandVolume succeeded for volume %q", pv.Name)
	return nil
}

// volumeAndUsers returns a PVC's volume, and the UIDs of the pods that use it and are scheduled to a node.
func (p *provisioner) volumeAndUsers(ctx context.Context, claim *corev1.PersistentVolumeClaim) (pv *corev1.PersistentVolume, users []string, err error) {
	pv = &corev1.PersistentVolume{}
	var pods corev1.PodList
	err = errors.Join(p.live.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, pv), p.List(ctx, &pods, client.InNamespace(claim.Namespace)))
	for _, pod := range pods.Items {
		live := pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
		if live && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		}) {
			users = append(users, string(pod.UID))
		}
	}
	return pv, users, err
}
