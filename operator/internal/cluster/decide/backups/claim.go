package backups

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/storage"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// usableClaim returns the PVC for backups. While there is none to use it returns nil, and creates one or says why not.
func usableClaim(v *view.View, spec v1alpha1.Claim, r *step.Result) *corev1.PersistentVolumeClaim {
	claim, name := v.BackupClaim, v.Names.BackupClaim(spec)
	switch kept := keptVolume(v, name); {
	case claim == nil && retention.Reserved(kept):
		// Create no PVC here. storage.ClaimReserved creates the one that fits the retained PV, whereas one built from
		// the spec might bind another PV.
	case claim == nil && kept != nil && expectsOldBackups(v, name):
		r.BackupFailed.Offer(reason.BackupVolumeUnusable, "Claim %s is gone, and its volume %s was kept: run `kubectl holdfast volumes rebind %s`", name, kept.Name, v.Names.Name)
	case claim == nil && spec.ClaimName == "":
		r.Announce(step.Notef("BackupClaimCreated", "Created claim %s for backups", name), action.Create{Object: v.Names.NewBackupClaim(spec)})
	case claim == nil:
		r.BackupFailed.Offer(reason.BackupVolumeUnusable, "Claim %s does not exist: create it, or change backup.storage.claimName", name)
	case claim.DeletionTimestamp != nil:
		r.BackupFailed.Offer(reason.BackupVolumeUnusable, "Claim %s is being deleted: see that no pod uses it", name)
	case spec.ClaimName != "":
		return claim
	case !v.Names.OwnsBackups(claim):
		r.BackupFailed.Offer(reason.BackupVolumeUnusable, "Claim %s exists and is not this cluster's: name it in backup.storage.claimName to use it as it is, or delete it", name)
	case observed.Unbound(claim) && !render.MadeFrom(claim, spec):
		r.Do(action.Delete{Object: claim})
	default:
		return claim
	}
	return nil
}

// keptVolume returns the PV that was retained when the cluster's backup PVC was deleted, or nil. It prefers a PV that
// is reserved for the next PVC of that name.
func keptVolume(v *view.View, claim string) (kept *corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(v.Volumes)) {
		volume := v.Volumes[name]
		if retention.Kept(volume) && v.Names.OwnsBackups(volume) && volume.Spec.ClaimRef.Name == claim && volume.DeletionTimestamp == nil && !retention.Reserved(kept) {
			kept = volume
		}
	}
	return kept
}

// expectsOldBackups says whether the cluster waits for its old volumes, or is to be restored from this PVC. A new,
// empty PVC would then only stand in the way of `kubectl holdfast volumes rebind`.
func expectsOldBackups(v *view.View, claim string) bool {
	restoresFrom := v.AsksForRestore() && (v.Cluster.Spec.Restore.ClaimName == claim || v.RestoreFrom != nil && v.RestoreFrom.Status.ClaimName == claim)
	return restoresFrom || !v.Founded() && v.ExpectedHistory() != ""
}

// GrowClaim expands the backup PVC to the size in the spec. It runs after the spec has been accepted, so that a backup
// PVC which cannot grow holds back no other change.
func GrowClaim(v *view.View) (r step.Result) {
	spec, claim := v.Cluster.Spec.Backup, v.BackupClaim
	if spec == nil || spec.Storage.ClaimName != "" || claim == nil || !v.Names.OwnsBackups(claim) || claim.Status.Phase != corev1.ClaimBound {
		return r
	}
	want := v.Names.NewBackupClaim(spec.Storage)
	size, have, asked := observed.Requested(want), observed.Capacity(claim), observed.Requested(claim)
	const alternative = "or make a claim of your own and name it in backup.storage.claimName"
	switch {
	case want.Spec.StorageClassName != nil && observed.ClassOf(want) != observed.ClassOf(claim), want.Spec.AccessModes[0] != claim.Spec.AccessModes[0]:
		r.Blocked.Offer(reason.StorageChangeRefused, "Claim %s holds backups, and cannot take another class or access mode: put backup.storage back, %s", claim.Name, alternative)
	case size.Cmp(have) < 0 && size.Cmp(asked) < 0:
		r.ResizeBlocked.Offer(reason.ShrinkRefused, "Volumes cannot shrink, and claim %s has %s where backup.storage.volumeSize asks for %s: put it back, %s", claim.Name, &have, &size, alternative)
	case have.Cmp(size) < 0 && (!observed.AwaitsNode(claim) || asked.Cmp(size) < 0):
		blocked := storage.Grow(v, storage.Growth{Claim: claim, Want: size, GiveUp: "set backup.storage.volumeSize back to " + have.String(), Alternative: alternative}, &r)
		if r.ResizeBlocked.OfferNote(blocked); !blocked.IsSet() {
			r.Progress.Offer(reason.Resizing, "Growing claim %s from %s to %s", claim.Name, &have, &size)
		}
	}
	return r
}
