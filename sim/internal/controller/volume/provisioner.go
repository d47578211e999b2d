package volume

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/snapshot"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

type provisioner struct {
	base
	layout disk.Layout
	store  *store.Store
}

// NewProvisioner returns the controller that creates and deletes the PVs of the simulator's CSI driver. A PV of a
// WaitForFirstConsumer class is tied to its first pod's node; any other can be used from every node.
func NewProvisioner(env controller.Env, s *store.Store, layout disk.Layout) controller.Runner {
	p := &provisioner{layout: layout, store: s}
	p.init(env, p.provision, p.reclaim)
	return p
}

func (p *provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil || claim.Annotations[storagehelpers.AnnStorageProvisioner] != disk.Driver {
		return nil
	}
	if ref := claim.Spec.DataSourceRef; ref != nil && ref.Kind != "PersistentVolumeClaim" && ref.Kind != "VolumeSnapshot" {
		p.Recorder.Event(claim, corev1.EventTypeNormal, "Provisioning", "Assuming an external populator will provision the volume")
		return nil
	}
	name := "pvc-" + string(claim.UID)
	class, err := p.class(ctx, storagehelpers.GetPersistentVolumeClaimClass(claim))
	if err != nil || class == nil {
		return err
	}
	node := claim.Annotations[storagehelpers.AnnSelectedNode]
	if node == "" && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer {
		return nil
	}
	if pv, err := p.liveVolume(ctx, name); pv != nil || err != nil {
		return err
	}
	p.Recorder.Eventf(claim, corev1.EventTypeNormal, "Provisioning", "External provisioner is provisioning volume for claim \"%s/%s\"", claim.Namespace, claim.Name)
	if err := check(claim, class, node); err != nil {
		p.Recorder.Eventf(claim, corev1.EventTypeWarning, "ProvisioningFailed", "failed to provision volume with StorageClass %q: %v", class.Name, err)
		return nil // Only a change to the PVC or its StorageClass can help.
	}
	if err := p.populate(ctx, claim, p.layout.Volume(name)); err != nil {
		p.Recorder.Eventf(claim, corev1.EventTypeWarning, "ProvisioningFailed", "failed to provision volume with StorageClass %q: %v", class.Name, err)
		return err
	}
	if _, err := p.Client.CoreV1().PersistentVolumes().Create(ctx, newVolume(name, claim, class, node), metav1.CreateOptions{}); err != nil {
		return err
	}
	p.Recorder.Eventf(claim, corev1.EventTypeNormal, "ProvisioningSucceeded", "Successfully provisioned volume %s", name)
	return nil
}

// populate makes the folder of a new volume: empty, or a copy of the claim or the snapshot that is its data source.
func (p *provisioner) populate(ctx context.Context, claim *corev1.PersistentVolumeClaim, dir string) error {
	var from string
	var size resource.Quantity
	switch ref := claim.Spec.DataSourceRef; {
	case ref == nil:
		return disk.MakeDir(dir)
	case ref.Kind == "VolumeSnapshot":
		handle, least, err := snapshot.Source(p.store, claim.Namespace, ref.Name)
		if err != nil {
			return err
		}
		from, size = p.layout.Snapshot(handle), least
	default:
		pv, err := disk.BoundVolume(ctx, p.Client, claim.Namespace, ref.Name)
		if err != nil {
			return err
		} else if !disk.Ours(pv) {
			return fmt.Errorf("the claim %s in dataSource is not a volume of %s", ref.Name, disk.Driver)
		}
		from, size = p.layout.Volume(pv.Spec.CSI.VolumeHandle), *pv.Spec.Capacity.Storage()
	}
	if request := claim.Spec.Resources.Requests.Storage(); request.Cmp(size) < 0 {
		return fmt.Errorf("requested volume size %s is less than the size %s of its data source", request, &size)
	}
	return disk.CopyTree(from, dir)
}

func check(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, node string) error {
	parameters, err := disk.ParseParameters(class.Parameters)
	modes := claim.Spec.AccessModes
	switch {
	case err != nil:
		return err
	case claim.Spec.Selector != nil:
		return errors.New("claim.Spec.Selector is not supported")
	case ptr.Deref(claim.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock:
		return errors.New("block volumes are not simulated")
	case node != "" && (slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)):
		return fmt.Errorf("a volume on one node only supports ReadWriteOnce and ReadWriteOncePod, not %v", modes)
	}
	return parameters.Admit(*claim.Spec.Resources.Requests.Storage())
}

func newVolume(name string, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, node string) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: disk.Driver}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              class.Name,
			MountOptions:                  class.MountOptions,
			VolumeAttributesClassName:     claim.Spec.VolumeAttributesClassName,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: disk.Driver, VolumeHandle: name, VolumeAttributes: class.Parameters},
			},
		},
	}
	setFinalizer(&pv.ObjectMeta, provisionerFinalizer, deletes(pv))
	if node != "" {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}}}
	}
	return pv
}

// provisionerFinalizer keeps a volume whose policy is Delete until its data is gone, even if it is deleted before its claim.
const provisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

func deletes(pv *corev1.PersistentVolume) bool {
	return pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

func reclaimable(pv *corev1.PersistentVolume) bool {
	return pv != nil && deletes(pv) && pv.Spec.ClaimRef != nil && pv.Status.Phase == corev1.VolumeReleased &&
		(pv.DeletionTimestamp == nil || slices.Contains(pv.Finalizers, provisionerFinalizer))
}

// reclaim deletes a released volume whose policy is Delete. It removes the data before the object, so whoever sees the
// object gone finds no data.
func (p *provisioner) reclaim(ctx context.Context, pv *corev1.PersistentVolume) error {
	if !disk.Ours(pv) || pv.Annotations[storagehelpers.AnnDynamicallyProvisioned] != disk.Driver {
		return nil
	}
	if !reclaimable(pv) {
		if deletes(pv) && pv.Status.Phase != corev1.VolumeBound {
			return nil
		}
		return p.keepFinalizer(ctx, pv, deletes(pv))
	}
	pv, err := p.liveVolume(ctx, pv.Name)
	if err != nil || !reclaimable(pv) {
		return err
	}
	if err := disk.Discard(p.layout.Volume(pv.Spec.CSI.VolumeHandle)); err != nil {
		p.Recorder.Event(pv, corev1.EventTypeWarning, "VolumeFailedDelete", err.Error())
		return err
	}
	if pv.DeletionTimestamp != nil {
		return p.keepFinalizer(ctx, pv, false)
	}
	return p.Client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, *metav1.NewPreconditionDeleteOptions(string(pv.UID)))
}

func (p *provisioner) keepFinalizer(ctx context.Context, pv *corev1.PersistentVolume, needed bool) error {
	if !setFinalizer(&pv.ObjectMeta, provisionerFinalizer, needed) {
		return nil
	}
	_, err := orNil(p.updateVolume(ctx, pv))
	return err
}
