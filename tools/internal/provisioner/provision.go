package provisioner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const provisionedBy = "pv.kubernetes.io/provisioned-by"

func (p *provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID)}}
	if err := p.live.Get(ctx, client.ObjectKeyFromObject(pv), pv); !apierrors.IsNotFound(err) {
		return err
	}
	p.events.Eventf(claim, nil, corev1.EventTypeNormal, "Provisioning", "Provision", "External provisioner is provisioning volume for claim \"%s/%s\"", claim.Namespace, claim.Name)
	size := claim.Spec.Resources.Requests.Storage()
	node := claim.Annotations["volume.kubernetes.io/selected-node"]
	shared := slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
	refusal := parameters(class.Parameters).admit(size)
	if claim.Spec.Selector != nil || claim.Spec.DataSourceRef != nil || *claim.Spec.VolumeMode == corev1.PersistentVolumeBlock {
		refusal = errors.New("selectors, data sources and block volumes are not supported")
	} else if shared && node != "" {
		refusal = errors.New("a volume on one node only supports ReadWriteOnce and ReadWriteOncePod")
	}
	if refusal != nil {
		p.events.Eventf(claim, nil, corev1.EventTypeWarning, "ProvisioningFailed", "Provision", "failed to provision volume with StorageClass %q: %v", class.Name, refusal)
		return nil
	}
	pv.Annotations = map[string]string{provisionedBy: driver}
	pv.Spec = corev1.PersistentVolumeSpec{
		StorageClassName: class.Name, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
		Capacity: corev1.ResourceList{corev1.ResourceStorage: *size}, AccessModes: claim.Spec.AccessModes,
		ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}, NodeAffinity: affinity(node),
	}
	// The kubelet applies fsGroup to a local volume, like a disk, but not to a hostPath volume, like a file server. It
	// also expands a local volume online, so a volume that must expand offline has to be a hostPath too.
	mode := "0755"
	if shared || class.Parameters[expansionParameter] == "offline" {
		mode, pv.Spec.HostPath = "0777", &corev1.HostPathVolumeSource{Path: p.disks.Path(pv.Name), Type: new(corev1.HostPathDirectory)}
	} else {
		pv.Spec.Local = &corev1.LocalVolumeSource{Path: p.disks.Path(pv.Name)}
	}
	if err := p.disks.Create(pv.Name, size.Value(), cmp.Or(class.Parameters[modeParameter], mode)); err != nil {
		return err
	}
	if err := p.Create(ctx, pv); err != nil {
		return err
	}
	p.events.Eventf(claim, nil, corev1.EventTypeNormal, "ProvisioningSucceeded", "Provision", "Successfully provisioned volume %s", pv.Name)
	return nil
}

// affinity returns a node affinity for the named node, or for every node if the name is empty.
func affinity(node string) *corev1.VolumeNodeAffinity {
	requirement := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpExists}
	if node != "" {
		requirement.Operator, requirement.Values = corev1.NodeSelectorOpIn, []string{node}
	}
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

// reclaim deletes a released volume whose policy is Delete. A retained volume stays mounted, so that a new
// PersistentVolume can name its path.
func (p *provisioner) reclaim(ctx context.Context, pv *corev1.PersistentVolume) (reconcile.Result, error) {
	if pv.Annotations[provisionedBy] != driver || pv.Spec.ClaimRef == nil ||
		pv.Status.Phase != corev1.VolumeReleased || pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return reconcile.Result{}, nil
	}
	if err := p.disks.Remove(pv.Name); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.Delete(ctx, pv, client.Preconditions{UID: &pv.UID}))
}
