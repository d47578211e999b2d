package decide

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// contentsInterval is how often a claim's annotation follows the revision of a cluster that takes writes.
const contentsInterval = time.Hour

// unguarded says whether the deletion of the namespace would take the member's volume with it.
func (m *member) unguarded() bool {
	return m.claim != nil && !unbound(m.claim) && !controllerutil.ContainsFinalizer(m.claim, v1alpha1.Finalizer)
}

// wasRemoved says whether the claim is known to be that of a member which its cluster went on without.
func (m *member) wasRemoved() bool {
	if m.claim == nil {
		return false
	}
	contents, _ := retention.ContentsOf(m.claim)
	return contents.Removed
}

// describeClaims notes on each claim what its volume holds. last is true when the members are about to be stopped.
func (d *decider) describeClaims(last bool) {
	for _, m := range d.members {
		if m.claim == nil || unbound(m.claim) || m.claim.DeletionTimestamp != nil || !d.known() || d.migration != nil {
			continue
		}
		have, ours := retention.ContentsOf(m.claim)
		want := have
		if s := m.probe.Status; m.serving && s != nil && d.mountsOwnClaim(m) {
			want.History, want.MemberID, want.Removed = d.plan.Token, hex(s.ID), false
			if want != have || s.Revision != have.Revision && (last || d.Now.Sub(have.Time).Abs() > contentsInterval) {
				want.Revision, want.Time = s.Revision, d.Now.UTC().Truncate(time.Second)
			}
		} else if m.peer == nil && m.ordinal >= d.target() && d.record.Size > 0 {
			want.Removed = true
		}
		if ours && want != have && !d.touches(m.claim) {
			next := m.claim.DeepCopy()
			want.Annotate(&next.ObjectMeta)
			d.do(action.Patch{From: m.claim, To: next})
		}
	}
}

// touches says whether the decision already changes or deletes a claim.
func (d *decider) touches(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(d.out.Chains, func(chain action.Chain) bool {
		return slices.ContainsFunc(chain.Actions, func(a action.Action) bool {
			patch, _ := a.(action.Patch)
			deletion, _ := a.(action.Delete)
			return patch.From == claim || deletion.Object == claim
		})
	})
}

// awaitsNewClaim says whether the member's claim is being deleted, and its volume is reserved for the next one.
func (d *decider) awaitsNewClaim(m *member) bool {
	return m.claim != nil && m.claim.DeletionTimestamp != nil && retention.Reserved(d.Volumes[m.claim.Spec.VolumeName])
}

// doomedClaims are those of members whose volumes go as soon as their pods stop.
func (d *decider) doomedClaims() []*member {
	return d.where(func(m *member) bool {
		return d.seated(m) && m.claim != nil && m.claim.DeletionTimestamp != nil && retention.BoundTo(d.Volumes[m.claim.Spec.VolumeName], m.claim)
	})
}

func claimNames(members []*member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.claim.Name)
	}
	return strings.Join(names, ", ")
}

// reserveDoomed is true once no member's volume would go with its pod.
func (d *decider) reserveDoomed() bool {
	doomed := d.doomedClaims()
	for _, m := range doomed {
		d.reserve(d.Volumes[m.claim.Spec.VolumeName], m.claim)
	}
	return len(doomed) == 0
}

// reserveAlike keeps every member's volume once quorum needs one kept, since the claims went by one mistake. The claims'
// own controller sees to that as a rule, but lets go of those that are deleted while the cluster has no live object.
func (d *decider) reserveAlike() {
	atRisk := d.policies().DeletionPolicy != v1alpha1.DeletionDelete && d.any(d.lastCopies)
	if atRisk || d.any(func(m *member) bool { return d.seated(m) && d.awaitsNewClaim(m) }) {
		d.reserveDoomed()
	}
}

// lastCopies says whether the member's claim goes with its pod, and the other voters would then hold no majority.
func (d *decider) lastCopies(m *member) bool {
	doomed := d.doomedClaims()
	return slices.Contains(doomed, m) && d.voters()-len(doomed) < majority(d.voters())
}

// reserveReleased is for the members whose claims have gone, and whose class has retained their volumes. A member that
// was once replaced has left older volumes under the same name.
func (d *decider) reserveReleased(tracked []v1alpha1.TrackedVolume) bool {
	done := true
	for _, m := range d.where(func(m *member) bool { return d.seated(m) && !m.former() && d.Claims[d.names.Claim(m.ordinal)] == nil }) {
		var latest *corev1.PersistentVolume
		for _, t := range tracked {
			if v := d.Volumes[t.Name]; t.ClaimName == d.names.Claim(m.ordinal) && (latest == nil || latest.CreationTimestamp.Before(&v.CreationTimestamp)) {
				latest = v
			}
		}
		reserved := slices.ContainsFunc(d.reservedVolumes(), func(v *corev1.PersistentVolume) bool { return v.Spec.ClaimRef.Name == d.names.Claim(m.ordinal) })
		if latest == nil || reserved || latest.DeletionTimestamp != nil || latest.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain ||
			d.record.Applied.Storage.Mode() != v1alpha1.StorageClaims {
			continue
		}
		claim := d.names.ClaimOfSet(d.wantedSet(), m.ordinal)
		claim.UID, done = latest.Spec.ClaimRef.UID, false
		d.reserve(latest, claim)
	}
	return done
}

func (d *decider) reserve(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) {
	d.announce(notef("VolumeKept", "Kept volume %s for the next claim %s", volume.Name, claim.Name), action.Patch{From: volume, To: retention.Reserve(volume, claim)})
}

func (d *decider) reservedVolumes() (reserved []*corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(d.Volumes)) {
		if v := d.Volumes[name]; retention.Reserved(v) && v.Spec.ClaimRef.Namespace == d.names.Namespace && render.ClusterOf(v) == d.names.Name && v.DeletionTimestamp == nil {
			reserved = append(reserved, v)
		}
	}
	return reserved
}

// claimReserved makes the claims of reserved volumes, once the old ones have gone. It is true when none is left to do.
func (d *decider) claimReserved() bool {
	done := true
	for _, volume := range d.reservedVolumes() {
		old := d.Claims[volume.Spec.ClaimRef.Name]
		claim, err := retention.NewClaim(volume)
		switch {
		case d.NamespaceTerminating:
			d.do(action.Patch{From: volume, To: retention.Unreserve(volume)})
		case err != nil, old != nil && old.DeletionTimestamp == nil:
			continue
		case old == nil:
			d.announce(notef("ClaimRestored", "Made claim %s again, on its volume %s", claim.Name, volume.Name), action.Create{Object: claim})
		}
		done = false
	}
	return done
}

// keptElsewhere is a sentence for a cluster that waits for its data, if volumes were kept under its name.
func (d *decider) keptElsewhere() string {
	for _, v := range d.Volumes {
		if retention.Kept(v) && !retention.Reserved(v) && d.names.Owns(v) {
			return " Volumes were kept under this name: `kubectl holdfast volumes rebind " + d.names.Name + "` gives them claims again."
		}
	}
	return ""
}

// refusalToKeep is set if the operator was not allowed to keep the volume of a claim.
func (d *decider) refusalToKeep() note {
	m := d.first(func(m *member) bool {
		return m.claim != nil && metav1.HasAnnotation(m.claim.ObjectMeta, retention.AnnotationRefusal) && !m.unguarded()
	})
	if m == nil {
		return note{}
	}
	return notef(reasonVolumesHoldData, "Claim %s is held, since the operator may not keep its volume (%s): run `kubectl holdfast volumes keep -n %s`",
		m.claim.Name, m.claim.Annotations[retention.AnnotationRefusal], d.names.Namespace)
}
