// Package reclaim is the one rule for a PersistentVolume whose owner is going away.
package reclaim

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Status is what the owner does about a volume.
type Status int

const (
	// Unused holds no data, and is deleted.
	Unused Status = iota
	// Reclaiming is being reclaimed or deleted, and is waited for.
	Reclaiming
	// InUse is bound, and blocks.
	InUse
	// Retained holds data that no claim uses, and blocks.
	Retained
)

// Volume is the fate of one volume.
type Volume struct {
	Object *corev1.PersistentVolume
	Status Status
}

// Classify applies the rule. An Available volume need not be empty, since clearing claimRef is how people rescue a
// retained one: used says that it has been bound, and not wiped since.
func Classify(v *corev1.PersistentVolume, used bool) Volume {
	verdict := Volume{Object: v}
	released := v.Status.Phase == corev1.VolumeReleased || v.Status.Phase == corev1.VolumeFailed
	// The binder's first write sets claimRef with a UID. The phase follows later.
	claimed := v.Spec.ClaimRef != nil && v.Spec.ClaimRef.UID != ""
	switch {
	case claimed && !released:
		verdict.Status = InUse
	case v.DeletionTimestamp != nil:
		verdict.Status = Reclaiming
	case claimed && v.Status.Phase == corev1.VolumeReleased && v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		verdict.Status = Reclaiming
	case released || used || v.Status.Phase == corev1.VolumeBound:
		verdict.Status = Retained
	}
	return verdict
}

// Blocks says whether only the user can remove the volume.
func (v Volume) Blocks() bool { return v.Status == InUse || v.Status == Retained }

// Delete deletes an Unused volume. It names the version that was judged, so it fails if a bind has begun since; and a
// bind that begins later finds the volume terminating.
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

// maxNamed keeps a message within the 32 KiB of a condition.
const maxNamed = 50

// Explain lists the blocking volumes with their ways out. It is empty if none blocks.
func Explain(verdicts []Volume) string {
	var lines []string
	for _, v := range verdicts {
		if v.Blocks() {
			lines = append(lines, v.Advice())
		}
	}
	if more := len(lines) - maxNamed; more > 0 {
		lines = append(lines[:maxNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "; ")
}
