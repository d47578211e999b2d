// Package retire is the one rule for a PersistentVolume whose owner is going away.
package retire

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/action"
)

// Fate is what the owner does about a volume.
type Fate int

const (
	// Unused holds no data, and is deleted.
	Unused Fate = iota
	// Leaving is being reclaimed or deleted, and is waited for.
	Leaving
	// InUse is bound, and blocks.
	InUse
	// Kept holds data that no claim uses, and blocks.
	Kept
)

// Verdict is the fate of one volume.
type Verdict struct {
	Volume *corev1.PersistentVolume
	Fate   Fate
}

// Judge applies the rule. An Available volume need not be empty, since clearing claimRef is how people rescue a
// retained one: used says that it has been bound, and not wiped since.
func Judge(v *corev1.PersistentVolume, used bool) Verdict {
	verdict := Verdict{Volume: v}
	released := v.Status.Phase == corev1.VolumeReleased || v.Status.Phase == corev1.VolumeFailed
	// The binder's first write sets claimRef with a UID. The phase follows later.
	claimed := v.Spec.ClaimRef != nil && v.Spec.ClaimRef.UID != ""
	switch {
	case claimed && !released:
		verdict.Fate = InUse
	case v.DeletionTimestamp != nil:
		verdict.Fate = Leaving
	case claimed && v.Status.Phase == corev1.VolumeReleased && v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		verdict.Fate = Leaving
	case released || used || v.Status.Phase == corev1.VolumeBound:
		verdict.Fate = Kept
	}
	return verdict
}

// Blocks says whether only the user can remove the volume.
func (v Verdict) Blocks() bool { return v.Fate == InUse || v.Fate == Kept }

// Delete deletes an Unused volume. It names the version that was judged, so it fails if a bind has begun since; and a
// bind that begins later finds the volume terminating.
func (v Verdict) Delete() action.Action { return action.Delete{Object: v.Volume} }

// WayOut names a blocking volume, and what the user can do about it.
func (v Verdict) WayOut() string {
	name := v.Volume.Name
	if ref := v.Volume.Spec.ClaimRef; v.Fate == InUse {
		return fmt.Sprintf("volume %s is Bound to claim %s/%s: delete the claim", name, ref.Namespace, ref.Name)
	}
	state := "is Released and retained"
	switch v.Volume.Status.Phase {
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
func Explain(verdicts []Verdict) string {
	var lines []string
	for _, v := range verdicts {
		if v.Blocks() {
			lines = append(lines, v.WayOut())
		}
	}
	if more := len(lines) - maxNamed; more > 0 {
		lines = append(lines[:maxNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "; ")
}
