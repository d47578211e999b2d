package storage

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// A volume is reserved when its PVC has been deleted and its data is still needed. It then outlives that PVC, and is
// bound to the next PVC of the same name. Package retention has the format.

// ReserveLastCopies reserves the PV of every member whose PVC is terminating, so that it binds to the next PVC of that
// name. It does so once quorum needs any one of them, since the PVCs were deleted by the same mistake. Package claim
// normally does this, but not while the cluster has no live EtcdCluster.
func ReserveLastCopies(v *view.View) (r step.Result) {
	needed := v.Policies().DeletionPolicy != v1alpha1.DeletionDelete && v.Members.Any((*view.Member).HoldsLastCopy)
	if needed || v.Members.Any(func(m *view.Member) bool { return m.Assigned() && m.AwaitsNewClaim() }) {
		ReserveAtRisk(v, &r)
	}
	return r
}

// ReserveAtRisk reserves each PV that would be deleted when its member's pod stops, so that it binds to the next PVC of
// the same name instead. It returns true once no such PV is left.
func ReserveAtRisk(v *view.View, r *step.Result) (done bool) {
	atRisk := v.Members.Where((*view.Member).VolumeAtRisk)
	for _, m := range atRisk {
		reserve(v.Volumes[m.Claim.Spec.VolumeName], m.Claim, r)
	}
	return len(atRisk) == 0
}

// ReserveReleased reserves the volumes of members whose PVCs were deleted, and whose reclaim policy has retained them.
// It takes the newest under each name, since a member that was once replaced has left older ones. It returns true once
// none is left to reserve.
func ReserveReleased(v *view.View, r *step.Result) (done bool) {
	done = true
	for _, m := range v.Members {
		name := v.Names.Claim(m.Ordinal)
		if !v.OnClaims() || !m.Assigned() || m.IsLegacy() || v.Claims[name] != nil {
			continue
		}
		var latest *corev1.PersistentVolume
		for _, t := range TrackedVolumes(v) {
			if volume := v.Volumes[t.Name]; t.ClaimName == name && (latest == nil || latest.CreationTimestamp.Before(&volume.CreationTimestamp)) {
				latest = volume
			}
		}
		reserved := slices.ContainsFunc(reservedVolumes(v), func(volume *corev1.PersistentVolume) bool { return volume.Spec.ClaimRef.Name == name })
		if latest == nil || reserved || latest.DeletionTimestamp != nil || latest.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
			continue
		}
		claim := v.Names.ClaimOfSet(v.WantedSet(), m.Ordinal)
		claim.UID, done = latest.Spec.ClaimRef.UID, false
		reserve(latest, claim, r)
	}
	return done
}

func reserve(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim, r *step.Result) {
	r.Announce(step.Notef("VolumeKept", "Kept volume %s for the next claim %s", volume.Name, claim.Name), action.Patch{From: volume, To: retention.Reserve(volume, claim)})
}

func reservedVolumes(v *view.View) (reserved []*corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(v.Volumes)) {
		volume := v.Volumes[name]
		if retention.Reserved(volume) && volume.Spec.ClaimRef.Namespace == v.Names.Namespace && render.ClusterOf(volume) == v.Names.Name && volume.DeletionTimestamp == nil {
			reserved = append(reserved, volume)
		}
	}
	return reserved
}

// ClaimReserved makes a new PVC for each reserved volume, once the old PVC has gone. In a namespace that is being
// deleted it ends the reservation instead, since the next namespace of that name may be someone else's.
func ClaimReserved(v *view.View) (r step.Result) {
	for _, volume := range unclaimedVolumes(v) {
		if v.NamespaceTerminating {
			r.Do(action.Patch{From: volume, To: retention.Unreserve(volume)})
		} else if claim, _ := retention.NewClaim(volume); v.Claims[claim.Name] == nil {
			r.Announce(step.Notef("ClaimRestored", "Made claim %s again, on its volume %s", claim.Name, volume.Name), action.Create{Object: claim})
		}
	}
	return r
}

// HasUnclaimedVolumes says whether ClaimReserved has yet to finish its work.
func HasUnclaimedVolumes(v *view.View) bool { return len(unclaimedVolumes(v)) > 0 }

// unclaimedVolumes returns the reserved volumes that ClaimReserved acts on or waits for.
func unclaimedVolumes(v *view.View) []*corev1.PersistentVolume {
	return slices.DeleteFunc(reservedVolumes(v), func(volume *corev1.PersistentVolume) bool {
		old := v.Claims[volume.Spec.ClaimRef.Name]
		_, unreadable := retention.NewClaim(volume)
		return !v.NamespaceTerminating && (unreadable != nil || old != nil && old.DeletionTimestamp == nil)
	})
}

// TrackedVolumes returns the volumes of the cluster's own PVCs, present and past, which status lists. It leaves out a
// volume whose claimRef was cleared or names another PVC, since someone has rescued that one.
func TrackedVolumes(v *view.View) []v1alpha1.TrackedVolume {
	candidates := slices.Clone(v.Cluster.Status.Volumes)
	for _, m := range v.Members {
		if m.Claim != nil && v.Volumes[m.Claim.Spec.VolumeName] != nil {
			volume := v.Volumes[m.Claim.Spec.VolumeName]
			candidates = append(candidates, v1alpha1.TrackedVolume{Name: volume.Name, UID: volume.UID, ClaimName: m.Claim.Name, ClaimUID: m.Claim.UID})
		}
	}
	candidates = slices.DeleteFunc(candidates, func(t v1alpha1.TrackedVolume) bool {
		volume := v.Volumes[t.Name]
		return volume == nil || volume.UID != t.UID || volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != t.ClaimUID
	})
	slices.SortFunc(candidates, func(a, b v1alpha1.TrackedVolume) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(candidates)
}
