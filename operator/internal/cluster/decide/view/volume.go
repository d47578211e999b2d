package view

import (
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
)

// MountsOwnClaim says whether the member's pod keeps its data on the member's own PVC.
func (m *Member) MountsOwnClaim() bool {
	return m.Claim != nil && m.Pod != nil && render.MountedClaim(m.Pod) == m.Claim.Name
}

// ClaimTerminating says whether the member's PVC has a deletion timestamp.
func (m *Member) ClaimTerminating() bool { return m.Claim != nil && m.Claim.DeletionTimestamp != nil }

// LacksFinalizer says whether the member's bound PVC has yet to get the operator's finalizer, without which a deletion
// of the namespace would also delete its PV.
func (m *Member) LacksFinalizer() bool {
	return m.Claim != nil && !observed.Unbound(m.Claim) && !controllerutil.ContainsFinalizer(m.Claim, v1alpha1.Finalizer)
}

// WasRemoved reports whether the PVC is known to belong to a member that was removed from its etcd cluster.
func (m *Member) WasRemoved() bool {
	if m.Claim == nil {
		return false
	}
	contents, _ := retention.ContentsOf(m.Claim)
	return contents.Removed
}

// AwaitsNewClaim says whether the member's PVC is terminating, and its volume is reserved for the next PVC.
func (m *Member) AwaitsNewClaim() bool {
	return m.ClaimTerminating() && retention.Reserved(m.View.Volumes[m.Claim.Spec.VolumeName])
}

// VolumeAtRisk says whether the member's PVC is terminating, so that its volume will be deleted as soon as its pod
// stops.
func (m *Member) VolumeAtRisk() bool {
	return m.Assigned() && m.ClaimTerminating() && retention.BoundTo(m.View.Volumes[m.Claim.Spec.VolumeName], m.Claim)
}

// HoldsLastCopy reports whether the member's PV will be deleted when its pod stops, and the voters whose PVs are safe
// are fewer than a majority.
func (m *Member) HoldsLastCopy() bool {
	v := m.View
	return m.VolumeAtRisk() && v.Voters()-len(v.Members.Where((*Member).VolumeAtRisk)) < Majority(v.Voters())
}

// HasOldClaim says whether the member's PVC was made before the last move to other storage was accepted.
func (m *Member) HasOldClaim() bool {
	return m.Claim != nil && render.LayoutOf(m.Claim) < m.View.State.Applied.Layout
}

// OnOldStorage says whether the member's pod or PVC is still on the storage from before the last move.
func (m *Member) OnOldStorage() bool {
	if m.Pod != nil && !mustNotRestart(m) && render.LayoutOf(m.Pod) != m.View.State.Applied.Layout {
		return true
	}
	return m.HasOldClaim() && m.View.OnClaims()
}

// DueToMove says whether the member must give up its data and join again. That is so if it is on the old storage and
// changePolicy allows it, or if its data would not survive a restart that is due.
func (m *Member) DueToMove() bool {
	if m.OnOldStorage() {
		return m.View.MayReplace()
	}
	return m.Outdated() && render.Temporary(m.Pod)
}

// LosesDataOnRestart says whether the pod that would replace the member's pod would not find its data.
func (m *Member) LosesDataOnRestart() bool {
	if m.Pod == nil {
		return false
	}
	sameClaim := m.MountsOwnClaim() && m.View.OnClaims()
	otherStorage := render.LayoutOf(m.Pod) != m.View.State.Applied.Layout && !sameClaim
	return mustNotRestart(m) || render.Temporary(m.Pod) || otherStorage || m.HoldsLastCopy()
}

// StoppingLosesData says whether any data would be lost if every pod were stopped.
func (v *View) StoppingLosesData() bool {
	return v.State.Applied.Storage.Mode() == v1alpha1.StorageTemporary ||
		v.Members.Any(func(m *Member) bool { return m.Assigned() && m.LosesDataOnRestart() })
}
