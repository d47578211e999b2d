// Package reclaim decides what happens to a PersistentVolume whose owner is going away: whether it is deleted, is
// waited for, or blocks the owner's deletion.
package reclaim

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Status classifies a volume by what its owner must do about it before going away.
type Status int

const (
	// Unused is a volume that holds no data. The owner deletes it.
	Unused Status = iota
	// Reclaiming is a volume that is being reclaimed or deleted. The owner waits for it.
	Reclaiming
	// InUse is a volume that is bound to a PVC. It blocks the owner's deletion.
	InUse
	// Retained is a volume with data that no PVC uses. It blocks the owner's deletion.
	Retained
)

// Volume is a PersistentVolume together with its Status.
type Volume struct {
	Object *corev1.PersistentVolume
	Status Status
}

// Classify works out a volume's Status. used says that it has been bound, and not wiped since. The phase cannot tell
// that: an Available volume need not be empty, since clearing claimRef is how people rescue a retained one.
func Classify(v *corev1.PersistentVolume, used bool) Volume {
	volume := Volume{Object: v}
	released := v.Status.Phase == corev1.VolumeReleased || v.Status.Phase == corev1.VolumeFailed
	// When Kubernetes binds a PV, it first sets claimRef with a UID, and updates the phase only later.
	claimed := v.Spec.ClaimRef != nil && v.Spec.ClaimRef.UID != ""
	switch {
	case claimed && !released:
		volume.Status = InUse
	case v.DeletionTimestamp != nil:
		volume.Status = Reclaiming
	case claimed && v.Status.Phase == corev1.VolumeReleased && v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		volume.Status = Reclaiming
	case released || used || v.Status.Phase == corev1.VolumeBound:
		volume.Status = Retained
	}
	return volume
}

// Blocks says whether only the user can remove the volume.
func (v Volume) Blocks() bool { return v.Status == InUse || v.Status == Retained }

// Delete returns the action that deletes an Unused volume. The deletion is conditional on the resource version that was
// classified, so it fails if a bind has begun since; and a bind that begins later finds the volume terminating.
func (v Volume) Delete() action.Action { return action.Delete{Object: v.Object} }

// Advice names a blocking volume, and what the user can do about it.
func (v Volume) Advice() string {
	name := v.Object.Name
	if ref := v.Object.Spec.ClaimRef; v.Status == InUse {
		return fmt.Sprintf("volume %s is Bound to claim %s/%s: delete the claim", name, ref.Namespace, ref.Name)
	}
	state := "is Released and retained"
	switch v.Object.Status.Phase {
	case corev1.VolumeFailed:
		state = "has Failed"
	case corev1.VolumeAvailable, corev1.VolumePending, corev1.VolumeBound:
		state = "was used and has not been wiped"
	}
	return fmt.Sprintf("volume %s %s: save the data, then delete the volume", name, state)
}

// maxNamed is the most volumes that a message names, which keeps it within the 32 KiB that a condition allows.
const maxNamed = 50

// Explain lists the volumes that block a deletion, up to maxNamed, each with what the user can do about it. It
// returns "" if there are none.
func Explain(volumes []Volume) string {
	var lines []string
	for _, v := range volumes {
		if v.Blocks() {
			lines = append(lines, v.Advice())
		}
	}
	if more := len(lines) - maxNamed; more > 0 {
		lines = append(lines[:maxNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "; ")
}
