package volume

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
)

// bind binds a PV to a PVC. It makes the same four writes as the real controller, in the same order, skipping any that
// is not needed: the PV, the PV's status, the PVC, the PVC's status.
func (b *binder) bind(ctx context.Context, pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	pv, changed, err := storagehelpers.GetBindVolumeToClaim(pv, claim)
	if changed {
		pv, err = b.updateVolume(ctx, pv)
	}
	if err != nil {
		return err
	}
	if err := b.setPhase(ctx, pv, corev1.VolumeBound, ""); err != nil {
		return err
	}
	if !metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted) {
		if claim.Spec.VolumeName == "" {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnBoundByController, "yes")
		}
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnBindCompleted, "yes")
		claim.Spec.VolumeName = pv.Name
		if claim, err = b.updateClaim(ctx, claim); err != nil {
			return err
		}
	}
	if claim.Status.Phase != corev1.ClaimBound {
		claim.Status.Capacity = pv.Spec.Capacity // The resizer reports any later growth.
	} else if equality.Semantic.DeepEqual(claim.Status.AccessModes, pv.Spec.AccessModes) {
		return nil
	}
	claim.Status.Phase, claim.Status.AccessModes = corev1.ClaimBound, pv.Spec.AccessModes
	_, err = b.updateClaimStatus(ctx, claim)
	return err
}

// checkBound repairs a binding that was once complete, or marks the PVC as Lost.
func (b *binder) checkBound(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName == "" {
		return b.markLost(ctx, claim, "ClaimLost", "Bound claim has lost reference to PersistentVolume. Data on the volume is lost!")
	}
	pv, err := b.volumes.Get(claim.Spec.VolumeName)
	if err != nil || pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.UID != claim.UID || claim.Status.Phase == corev1.ClaimLost {
		// The caches of PVCs and PVs are updated separately, and either may be behind, so both objects are read from
		// the API.
		if claim, err = orNil(b.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Get(ctx, claim.Name, metav1.GetOptions{})); claim == nil || err != nil {
			return err
		}
		if !metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted) || claim.Spec.VolumeName == "" {
			return nil
		}
		if pv, err = b.liveVolume(ctx, claim.Spec.VolumeName); err != nil {
			return err
		}
	}
	switch {
	case pv == nil:
		return b.markLost(ctx, claim, "ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!")
	case pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.UID != claim.UID:
		return b.markLost(ctx, claim, "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly")
	case pv.Status.Phase == corev1.VolumeReleased || pv.Status.Phase == corev1.VolumeFailed:
		return nil // The PVC has been deleted, but is still in the cache.
	}
	return b.bind(ctx, pv, claim)
}

func (b *binder) markLost(ctx context.Context, claim *corev1.PersistentVolumeClaim, reason, message string) error {
	if claim.Status.Phase == corev1.ClaimLost {
		return nil
	}
	claim.Status.Phase, claim.Status.Capacity, claim.Status.AccessModes = corev1.ClaimLost, nil, nil
	_, err := b.updateClaimStatus(ctx, claim)
	if err == nil {
		b.Recorder.Event(claim, corev1.EventTypeWarning, reason, message)
	}
	return err
}

func (b *binder) syncVolume(ctx context.Context, pv *corev1.PersistentVolume) error {
	ref := pv.Spec.ClaimRef
	if ref == nil || ref.UID == "" {
		return b.setPhase(ctx, pv, corev1.VolumeAvailable, "")
	}
	claim, err := b.claims.PersistentVolumeClaims(ref.Namespace).Get(ref.Name)
	if err != nil || claim.UID != ref.UID {
		if claim, err = orNil(b.Client.CoreV1().PersistentVolumeClaims(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})); err != nil {
			return err
		}
	}
	switch provisioned := metav1.HasAnnotation(pv.ObjectMeta, storagehelpers.AnnDynamicallyProvisioned); {
	case claim == nil || claim.UID != ref.UID:
		return b.release(ctx, pv)
	case claim.Spec.VolumeName == "":
		return nil // The sync of the PVC does the binding.
	case claim.Spec.VolumeName == pv.Name:
		return b.setPhase(ctx, pv, corev1.VolumeBound, "")
	case provisioned && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		return b.release(ctx, pv)
	}
	// The PVC is bound to a different PV, so undo this PV's binding to it.
	if ref.UID = ""; metav1.HasAnnotation(pv.ObjectMeta, storagehelpers.AnnBoundByController) {
		pv.Spec.ClaimRef = nil
		delete(pv.Annotations, storagehelpers.AnnBoundByController)
	}
	_, err = b.updateVolume(ctx, pv)
	return err
}

// release marks a PV whose PVC is gone as Released, and leaves deleting it to its provisioner. The PV becomes Failed if
// it needs deleting and has no provisioner, or if its reclaim policy is Recycle.
func (b *binder) release(ctx context.Context, pv *corev1.PersistentVolume) error {
	if pv.Status.Phase == corev1.VolumeFailed {
		return nil
	}
	if pv.Status.Phase != corev1.VolumeReleased {
		return b.setPhase(ctx, pv, corev1.VolumeReleased, "")
	}
	var reason, message string
	switch policy := pv.Spec.PersistentVolumeReclaimPolicy; {
	case policy == corev1.PersistentVolumeReclaimRecycle:
		reason, message = "VolumeFailedRecycle", "No recycler plugin found for the volume!"
	case policy == corev1.PersistentVolumeReclaimDelete && pv.Spec.CSI == nil && !metav1.HasAnnotation(pv.ObjectMeta, storagehelpers.AnnDynamicallyProvisioned):
		reason, message = "VolumeFailedDelete", fmt.Sprintf("error getting deleter volume plugin for volume %q: no volume plugin matched", pv.Name)
	default:
		return nil
	}
	err := b.setPhase(ctx, pv, corev1.VolumeFailed, message)
	if err == nil {
		b.Recorder.Event(pv, corev1.EventTypeWarning, reason, message)
	}
	return err
}

func (b *binder) setPhase(ctx context.Context, pv *corev1.PersistentVolume, phase corev1.PersistentVolumePhase, message string) error {
	if pv.Status.Phase == phase {
		return nil
	}
	pv.Status.Phase, pv.Status.Message, pv.Status.LastPhaseTransitionTime = phase, message, new(metav1.Now())
	_, err := b.Client.CoreV1().PersistentVolumes().UpdateStatus(ctx, pv, metav1.UpdateOptions{})
	return err
}
