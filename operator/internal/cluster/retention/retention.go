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

// A kept volume has these labels, and also v1alpha1.LabelCluster, which is copied from its claim.
const (
	LabelNamespace      = "etcd.holdfast.dev/namespace"
	labelHistory        = "etcd.holdfast.dev/history"
	labelPreviousPolicy = "etcd.holdfast.dev/former-policy"
)

// annotationClaim holds a previousClaim, as JSON, on a kept volume.
const annotationClaim = "etcd.holdfast.dev/claim"

// AnnotationRefusal is set on a claim whose volume the operator was not allowed to keep, to the API server's answer.
const AnnotationRefusal = "etcd.holdfast.dev/keep-refused"

// AnnotationRebound is set on a backup claim that `volumes rebind` has made. The EtcdBackups of its snapshots may have
// gone with the namespace, so its volume is kept even if none names it.
const AnnotationRebound = "etcd.holdfast.dev/rebound"

// previousClaim is what a kept volume remembers of its claim.
type previousClaim struct {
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

// Keep returns a copy of the volume that will survive its claim: its reclaim policy is Retain, and it records the
// claim.
func Keep(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	previous := previousClaim{Version: formatVersion, UID: claim.UID, Labels: claim.Labels, Annotations: maps.Clone(claim.Annotations)}
	previous.Request, previous.AccessModes = *claim.Spec.Resources.Requests.Storage(), claim.Spec.AccessModes
	if has := *volume.Spec.Capacity.Storage(); has.Cmp(previous.Request) < 0 {
		previous.Request = has
	}
	// Kubernetes's own annotations are about the old binding.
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

// Reserve is like Keep, but lets the next claim of the same name bind the volume. It is for a namespace that stays,
// where a StatefulSet may create that claim.
func Reserve(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return PointAt(Keep(volume, claim), "")
}

// Unreserve returns a copy of a reserved volume that no claim can bind by name. It is for a namespace that is being
// deleted, since the next one of its name may be someone else's.
func Unreserve(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	previous, _ := previousClaimOf(volume) // Any UID serves, and the volume's own is no claim's.
	return PointAt(volume, cmp.Or(previous.UID, volume.UID))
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

// NewClaim builds the claim for a kept volume, under the name and in the namespace that the old one had.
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
