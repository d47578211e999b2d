// Package retention keeps a PersistentVolume when its claim goes, and gives it a claim again. It does no I/O.
//
// A kept volume has the reclaim policy Retain, and labels that say whose it was. Its claimRef still has the UID of the
// claim that went, so that no claim can bind it by name. A reserved volume is a kept one with that UID cleared.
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

// Labels of a kept volume, beside v1alpha1.LabelCluster, which it has from its claim.
const (
	LabelNamespace    = "etcd.holdfast.dev/namespace"
	labelHistory      = "etcd.holdfast.dev/history"
	labelFormerPolicy = "etcd.holdfast.dev/former-policy"
)

// annotationClaim holds a formerClaim.
const annotationClaim = "etcd.holdfast.dev/claim"

// AnnotationRefusal is set on a claim whose volume the operator was not allowed to keep, to the API server's answer.
const AnnotationRefusal = "etcd.holdfast.dev/keep-refused"

// AnnotationRebound is set on a backup claim that `volumes rebind` has made. The EtcdBackups of its snapshots may have
// gone with the namespace, so its volume is kept even if none names it.
const AnnotationRebound = "etcd.holdfast.dev/rebound"

// formerClaim is what a kept volume remembers of its claim.
type formerClaim struct {
	Version     int               `json:"version"`
	UID         types.UID         `json:"uid"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Request is no more than the volume has, or the new claim would not bind.
	Request     resource.Quantity                   `json:"request"`
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes"`
}

// Kept says whether a volume, which may be nil, has been kept and has yet to be bound again.
func Kept(volume *corev1.PersistentVolume) bool {
	return volume != nil && volume.Labels[LabelNamespace] != "" && volume.Spec.ClaimRef != nil
}

// Reserved says whether a kept volume goes to the next claim of its old claim's name.
func Reserved(volume *corev1.PersistentVolume) bool {
	return Kept(volume) && volume.Spec.ClaimRef.UID == ""
}

// BoundTo says whether a volume, which may be nil, names this very claim.
func BoundTo(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	return volume != nil && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == claim.UID
}

// Keep returns the volume as it must be before its claim may go.
func Keep(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	former := formerClaim{Version: formatVersion, UID: claim.UID, Labels: claim.Labels, Annotations: maps.Clone(claim.Annotations)}
	former.Request, former.AccessModes = *claim.Spec.Resources.Requests.Storage(), claim.Spec.AccessModes
	if has := *volume.Spec.Capacity.Storage(); has.Cmp(former.Request) < 0 {
		former.Request = has
	}
	// Kubernetes's own annotations are about the old binding.
	maps.DeleteFunc(former.Annotations, func(key, _ string) bool { return strings.Contains(key, "kubernetes.io/") || key == AnnotationRefusal })
	text, _ := json.Marshal(former) // Its fields always marshal.
	kept := volume.DeepCopy()
	metav1.SetMetaDataAnnotation(&kept.ObjectMeta, annotationClaim, string(text))
	metav1.SetMetaDataLabel(&kept.ObjectMeta, LabelNamespace, claim.Namespace)
	kept.Labels[v1alpha1.LabelCluster] = claim.Labels[v1alpha1.LabelCluster]
	kept.Labels[labelFormerPolicy] = cmp.Or(kept.Labels[labelFormerPolicy], string(volume.Spec.PersistentVolumeReclaimPolicy))
	if contents, _ := ContentsOf(claim); contents.Version != 0 {
		contents.Annotate(&kept.ObjectMeta)
		kept.Labels[labelHistory] = contents.History
	}
	kept.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	return kept
}

// Reserve is Keep in a namespace that stays, for a volume whose next claim a StatefulSet may make.
func Reserve(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return PointAt(Keep(volume, claim), "")
}

// Unreserve is for a namespace that is being deleted, since the next one of its name may be someone else's.
func Unreserve(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	former, _ := formerClaimOf(volume) // Any UID serves, and the volume's own is no claim's.
	return PointAt(volume, cmp.Or(former.UID, volume.UID))
}

// PointAt returns a kept volume with another UID in its claimRef.
func PointAt(volume *corev1.PersistentVolume, claim types.UID) *corev1.PersistentVolume {
	volume = volume.DeepCopy()
	volume.Spec.ClaimRef.UID, volume.Spec.ClaimRef.ResourceVersion = claim, ""
	return volume
}

// Restore returns a kept volume as it was before. It is for one that is bound again.
func Restore(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	volume = volume.DeepCopy()
	if policy := volume.Labels[labelFormerPolicy]; policy != "" {
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimPolicy(policy)
	}
	for _, key := range []string{LabelNamespace, labelHistory, labelFormerPolicy, v1alpha1.LabelCluster} {
		delete(volume.Labels, key)
	}
	delete(volume.Annotations, annotationClaim)
	delete(volume.Annotations, annotationContents)
	return volume
}

// NewClaim is the claim for a kept volume, under the name and in the namespace that the old one had.
func NewClaim(volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	former, err := formerClaimOf(volume)
	if err != nil {
		return nil, err
	}
	ref := volume.Spec.ClaimRef
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ref.Namespace, Name: ref.Name, Labels: former.Labels, Annotations: former.Annotations, Finalizers: []string{v1alpha1.Finalizer},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume.Name, StorageClassName: new(volume.Spec.StorageClassName), AccessModes: former.AccessModes, VolumeMode: volume.Spec.VolumeMode,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: former.Request}},
		},
	}, nil
}

func formerClaimOf(volume *corev1.PersistentVolume) (formerClaim, error) {
	var former formerClaim
	if err := json.Unmarshal([]byte(volume.Annotations[annotationClaim]), &former); err != nil {
		return former, fmt.Errorf("the annotation %s of volume %s cannot be read: %w", annotationClaim, volume.Name, err)
	}
	if former.Version != formatVersion {
		return former, fmt.Errorf("volume %s was kept in format version %d, and this program reads version %d", volume.Name, former.Version, formatVersion)
	}
	return former, nil
}
