package volume

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

type binder struct{ base }

// NewBinder returns the controller that binds PVCs to PVs, and releases PVs whose PVC is gone.
func NewBinder(env controller.Env) controller.Runner {
	b := &binder{}
	b.init(env, b.syncClaim, b.syncVolume)
	controller.OnChange(env.Informers.Core().V1().PersistentVolumes().Informer(), func(pv *corev1.PersistentVolume) {
		b.addClaims(func(claim *corev1.PersistentVolumeClaim) bool {
			return claim.Spec.VolumeName == pv.Name || claim.Spec.VolumeName == "" && pv.Status.Phase == corev1.VolumeAvailable
		})
	})
	return b
}

func (b *binder) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted):
		return b.checkBound(ctx, claim)
	case claim.Spec.VolumeName != "":
		return b.bindNamed(ctx, claim)
	}
	name := storagehelpers.GetPersistentVolumeClaimClass(claim)
	class, err := b.class(ctx, name)
	if err != nil {
		return err
	}
	delayed := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	pv, err := b.bestMatch(ctx, claim, delayed)
	if err != nil {
		return err
	}
	if pv != nil {
		return b.bind(ctx, pv, claim)
	}
	switch fallback, failure := b.defaultClass(ctx, claim); {
	case failure != nil:
		return failure
	case fallback != nil:
		claim.Spec.StorageClassName = fallback
		_, err = b.updateClaim(ctx, claim)
	case name == "":
		b.Recorder.Event(claim, corev1.EventTypeNormal, "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
	case class == nil:
		b.Recorder.Eventf(claim, corev1.EventTypeWarning, "ProvisioningFailed", "storageclass.storage.k8s.io %q not found", name)
	case delayed && !storagehelpers.IsDelayBindingProvisioning(claim):
		b.Recorder.Event(claim, corev1.EventTypeNormal, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
	case class.Provisioner == storagehelpers.NotSupportedProvisioner:
		b.Recorder.Eventf(claim, corev1.EventTypeWarning, "ProvisioningFailed", "no volume plugin matched name: %s", class.Provisioner)
	case claim.Annotations[storagehelpers.AnnStorageProvisioner] != class.Provisioner:
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnStorageProvisioner, class.Provisioner)
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnBetaStorageProvisioner, class.Provisioner)
		if claim, err = b.updateClaim(ctx, claim); err == nil {
			b.Recorder.Eventf(claim, corev1.EventTypeNormal, "ExternalProvisioning",
				"Waiting for a volume to be created either by the external provisioner '%s' or manually by the system administrator.", class.Provisioner)
		}
	}
	return err
}

// defaultClass returns the default StorageClass for a PVC that has no class, or nil. It asks the API server, since the
// choice is final and the cache may hold a class that has ceased to be the default.
func (b *binder) defaultClass(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*string, error) {
	if storagehelpers.PersistentVolumeClaimHasClass(claim) {
		return nil, nil
	}
	list, err := b.Client.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var classes []*storagev1.StorageClass
	for _, class := range list.Items {
		classes = append(classes, &class)
	}
	return kinds.DefaultClass(classes), nil
}

// bestMatch returns the PV that suits a PVC best, or nil. It prefers the fewest access modes, and then the smallest
// size.
func (b *binder) bestMatch(ctx context.Context, claim *corev1.PersistentVolumeClaim, delayed bool) (*corev1.PersistentVolume, error) {
	volumes, err := b.CandidateVolumes(ctx, b.volumes)
	if err != nil {
		return nil, err
	}
	var byModes [4][]*corev1.PersistentVolume
	for _, pv := range volumes {
		if storagehelpers.CheckAccessModes(claim, pv) {
			group := min(len(pv.Spec.AccessModes), len(byModes)-1)
			byModes[group] = append(byModes[group], pv)
		}
	}
	for _, group := range byModes {
		if pv, err := storagehelpers.FindMatchingVolume(claim, group, nil, nil, delayed, true); pv != nil || err != nil {
			return pv, err
		}
	}
	return nil, nil
}

// bindNamed binds a PVC whose spec.volumeName was set by its author.
func (b *binder) bindNamed(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	pv, err := b.volumes.Get(claim.Spec.VolumeName)
	switch {
	case err != nil: // The claim is queued again when the volume appears.
	case pv.Spec.ClaimRef == nil && mismatch(pv, claim) != "":
		b.Recorder.Eventf(claim, corev1.EventTypeWarning, "VolumeMismatch", "Cannot bind to requested volume %q: %s", pv.Name, mismatch(pv, claim))
	case pv.Spec.ClaimRef == nil || storagehelpers.IsVolumeBoundToClaim(pv, claim):
		return b.bind(ctx, pv, claim)
	default:
		b.Recorder.Eventf(claim, corev1.EventTypeWarning, "FailedBinding", "volume %q already bound to a different claim.", pv.Name)
	}
	return nil
}

func mismatch(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) string {
	switch {
	case pv.DeletionTimestamp != nil:
		return "the volume is marked for deletion"
	case pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0:
		return "requested PV is too small"
	case storagehelpers.GetPersistentVolumeClass(pv) != storagehelpers.GetPersistentVolumeClaimClass(claim):
		return "storageClassName does not match"
	case storagehelpers.CheckVolumeModeMismatches(&claim.Spec, &pv.Spec):
		return "incompatible volumeMode"
	case !storagehelpers.CheckAccessModes(claim, pv):
		return "incompatible accessMode"
	}
	return ""
}
