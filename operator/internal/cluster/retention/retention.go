// Package retention keeps a PersistentVolume when its PVC is deleted, and gives it a PVC again. It does no I/O.
//
// A kept volume has the reclaim policy Retain, and labels that say whose it was. Its claimRef still has the UID of the
// deleted PVC, so that no PVC can bind it by name. A reserved volume is a kept one with that UID cleared.
package retention

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// A kept volume has these labels, and also v1alpha1.LabelCluster, which is copied from its PVC.
const (
	LabelNamespace      = "etcd.holdfast.dev/namespace"
	labelHistory        = "etcd.holdfast.dev/history"
	labelPreviousPolicy = "etcd.holdfast.dev/former-policy"
)

// annotationClaim holds a previousClaim, as JSON, on a kept volume.
const annotationClaim = "etcd.holdfast.dev/claim"

// AnnotationRefusal is set on a PVC whose PV the operator was not allowed to retain. Its value is the API server's
// error message.
const AnnotationRefusal = "etcd.holdfast.dev/keep-refused"

// AnnotationRebound is set on a backup PVC that `volumes rebind` has made. The EtcdBackups of its snapshots may have
// gone with the namespace, so its volume is kept even if none names it.
const AnnotationRebound = "etcd.holdfast.dev/rebound"

// previousClaim describes a deleted PVC. It is stored on the retained PV, so that the PVC can be recreated.
type previousClaim struct {
	Version     int               `json:"version"`
	UID         types.UID         `json:"uid"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Request is the size to request. It is at most the PV's capacity, or the new PVC would not bind.
	Request     resource.Quantity                   `json:"request"`
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes"`
}

// Kept reports whether the operator retained a PV when its PVC was deleted, and the PV has not been bound again. volume
// may be nil.
func Kept(volume *corev1.PersistentVolume) bool {
	return volume != nil && volume.Labels[LabelNamespace] != "" && volume.Spec.ClaimRef != nil
}

// Reserved reports whether a retained PV will bind to the next PVC that has its deleted PVC's name.
func Reserved(volume *corev1.PersistentVolume) bool {
	return Kept(volume) && volume.Spec.ClaimRef.UID == ""
}

// BoundTo says whether a volume, which may be nil, names this very PVC.
func BoundTo(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	return volume != nil && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == claim.UID
}

// Keep returns a copy of the volume that will survive its PVC: its reclaim policy is Retain, and it records the PVC.
func Keep(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	previous := previousClaim{Version: formatVersion, UID: claim.UID, Labels: claim.Labels, Annotations: maps.Clone(claim.Annotations)}
	previous.Request, previous.AccessModes = *claim.Spec.Resources.Requests.Storage(), claim.Spec.AccessModes
	if has := *volume.Spec.Capacity.Storage(); has.Cmp(previous.Request) < 0 {
		previous.Request = has
	}
	// Drop Kubernetes's own annotations, since they describe the old binding.
	maps.DeleteFunc(previous.Annotations, func(key, _ string) bool { return strings.Contains(key, "kubernetes.io/") || key == AnnotationRefusal })
	text, _ := json.Marshal(previous) // Its fields always marshal.
	kept := volume.DeepCopy()
	metav1.SetMetaDataAnnotation(&kept.ObjectMeta, annotationClaim, string(text))
	metav1.SetMetaDataLabel(&kept.ObjectMeta, LabelNamespace, claim.Namespace)
	kept.Labels[v1alpha1.LabelCluster] = claim.Labels[v1alpha1.LabelCluster]
	kept.Labels[labelPreviousPolicy] = cmp.Or(kept.Labels[labelPreviousPolicy], string(volume.Spec.PersistentVolumeReclaimPolicy))
	if contents, _ := ContentsOf(claim); contents.Version != 0 {
		contents.Annotate(&kept.ObjectMeta)
		kept.Labels[labelHistory] = contents.History
	}
	kept.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	return kept
}

// Reserve is like Keep, but lets the next PVC of the same name bind the volume. It is for a namespace that is not being
// deleted, where a StatefulSet may create that PVC.
func Reserve(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return PointAt(Keep(volume, claim), "")
}

// Unreserve returns a copy of a reserved volume that no PVC can bind by name. It is for a namespace that is being
// deleted, since the next one of its name may be someone else's.
func Unreserve(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	previous, _ := previousClaimOf(volume) // Any UID will do, and the PV's own matches no PVC.
	return PointAt(volume, cmp.Or(previous.UID, volume.UID))
}

// PointAt returns a kept volume with another UID in its claimRef.
func PointAt(volume *corev1.PersistentVolume, claim types.UID) *corev1.PersistentVolume {
	volume = volume.DeepCopy()
	volume.Spec.ClaimRef.UID, volume.Spec.ClaimRef.ResourceVersion = claim, ""
	return volume
}

// Restore returns a copy of a retained PV with the changes of Keep undone. It is for a PV that is bound again.
func Restore(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	volume = volume.DeepCopy()
	if policy := volume.Labels[labelPreviousPolicy]; policy != "" {
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimPolicy(policy)
	}
	for _, key := range []string{LabelNamespace, labelHistory, labelPreviousPolicy, v1alpha1.LabelCluster} {
		delete(volume.Labels, key)
	}
	delete(volume.Annotations, annotationClaim)
	delete(volume.Annotations, annotationContents)
	return volume
}

// NewClaim builds the PVC for a kept volume, under the name and in the namespace that the old one had.
func NewClaim(volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	previous, err := previousClaimOf(volume)
	if err != nil {
		return nil, err
	}
	ref := volume.Spec.ClaimRef
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ref.Namespace, Name: ref.Name, Labels: previous.Labels, Annotations: previous.Annotations, Finalizers: []string{v1alpha1.Finalizer},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume.Name, StorageClassName: new(volume.Spec.StorageClassName), AccessModes: previous.AccessModes, VolumeMode: volume.Spec.VolumeMode,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: previous.Request}},
		},
	}, nil
}

func previousClaimOf(volume *corev1.PersistentVolume) (previousClaim, error) {
	var previous previousClaim
	if err := json.Unmarshal([]byte(volume.Annotations[annotationClaim]), &previous); err != nil {
		return previous, fmt.Errorf("the annotation %s of volume %s cannot be read: %w", annotationClaim, volume.Name, err)
	}
	if previous.Version != formatVersion {
		return previous, fmt.Errorf("volume %s was kept in format version %d, and this program reads version %d", volume.Name, previous.Version, formatVersion)
	}
	return previous, nil
}
