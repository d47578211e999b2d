package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// keepBackupVolume makes the claim, and has a Job show that it can be written. That Job is also the first use that
// some classes wait for.
func (d *decider) keepBackupVolume() {
	spec := d.Cluster.Spec.Backup
	if spec == nil {
		d.record.Backup = render.Backup{}
		return
	}
	d.noteOverflow(*spec)
	if claim := d.backupClaim(spec.Storage); claim != nil {
		d.checkBackupVolume(spec.Storage, claim)
	}
	if d.stoppedForBackups() {
		d.held.offer(reasonStopped, "The members are stopped, and keep their volumes, since a snapshot does not fit on claim %s (%s): raise backup.storage.volumeSize, delete backups, or set backup.onOverflow to Report",
			d.names.BackupClaim(spec.Storage), d.record.Backup.Problem)
		d.backupFailed = note{string(protocol.DoesNotFit), d.held.message}
	}
}

// backupClaim is nil while there is none to use.
func (d *decider) backupClaim(spec v1alpha1.Claim) *corev1.PersistentVolumeClaim {
	claim, name := d.BackupClaim, d.names.BackupClaim(spec)
	switch kept := d.keptBackupVolume(name); {
	case claim == nil && retention.Reserved(kept):
		// claimReserved makes the claim that fits this volume. One made from the spec might bind another.
	case claim == nil && kept != nil && d.expectsBackupsOn(name):
		d.backupFailed.offer(reasonBackupVolume, "Claim %s is gone, and its volume %s was kept: run `kubectl holdfast volumes rebind %s`", name, kept.Name, d.names.Name)
	case claim == nil && spec.ClaimName == "":
		d.announce(notef("BackupClaimCreated", "Created claim %s for backups", name), action.Create{Object: d.names.NewBackupClaim(spec)})
	case claim == nil:
		d.backupFailed.offer(reasonBackupVolume, "Claim %s does not exist: create it, or change backup.storage.claimName", name)
	case claim.DeletionTimestamp != nil:
		d.backupFailed.offer(reasonBackupVolume, "Claim %s is being deleted: see that no pod uses it", name)
	case spec.ClaimName != "":
		return claim
	case !d.names.OwnsBackups(claim):
		d.backupFailed.offer(reasonBackupVolume, "Claim %s exists and is not this cluster's: name it in backup.storage.claimName to use it as it is, or delete it", name)
	case unbound(claim) && !render.MadeFrom(claim, spec):
		d.do(action.Delete{Object: claim})
	default:
		return claim
	}
	return nil
}

// keptBackupVolume is the volume that was kept when the cluster's backup claim of this name went, or nil.
func (d *decider) keptBackupVolume(claim string) (kept *corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(d.Volumes)) {
		v := d.Volumes[name]
		if retention.Kept(v) && d.names.OwnsBackups(v) && v.Spec.ClaimRef.Name == claim && v.DeletionTimestamp == nil && !retention.Reserved(kept) {
			kept = v
		}
	}
	return kept
}

// expectsBackupsOn is true for a cluster that waits for its old volumes, or is to be restored from this claim. A new,
// empty claim would only stand in the way of `volumes rebind`.
func (d *decider) expectsBackupsOn(claim string) bool {
	restoresFrom := d.asksForRestore() && (d.Cluster.Spec.Restore.ClaimName == claim || d.RestoreFrom != nil && d.RestoreFrom.Status.ClaimName == claim)
	return restoresFrom || !d.founded() && d.expectedHistory() != ""
}

// growBackupClaim comes after accept, so that it holds back no other change.
func (d *decider) growBackupClaim() {
	spec, claim := d.Cluster.Spec.Backup, d.BackupClaim
	if spec == nil || spec.Storage.ClaimName != "" || claim == nil || !d.names.OwnsBackups(claim) || claim.Status.Phase != corev1.ClaimBound {
		return
	}
	want := d.names.NewBackupClaim(spec.Storage)
	size, have, asked := requested(want), capacity(claim), requested(claim)
	const other = "or make a claim of your own and name it in backup.storage.claimName"
	var blocked note
	switch {
	case want.Spec.StorageClassName != nil && classOf(want) != classOf(claim), want.Spec.AccessModes[0] != claim.Spec.AccessModes[0]:
		d.held.offer(reasonStorageRefused, "Claim %s holds backups, and cannot take another class or access mode: put backup.storage back, %s", claim.Name, other)
	case size.Cmp(have) < 0 && size.Cmp(asked) < 0:
		blocked = notef(reasonShrink, "Volumes cannot shrink, and claim %s has %s where backup.storage.volumeSize asks for %s: put it back, %s", claim.Name, &have, &size, other)
	case have.Cmp(size) < 0 && (!awaitsNode(claim) || asked.Cmp(size) < 0):
		blocked = d.growClaim(growth{claim: claim, want: size, back: "set backup.storage.volumeSize back to " + have.String(), instead: other})
		if !blocked.set() {
			d.working.offer(reasonResizing, "Growing claim %s from %s to %s", claim.Name, &have, &size)
		}
	}
	d.resizeBlocked = cmp.Or(d.resizeBlocked, blocked)
}

// noteOverflow begins to look for room when a snapshot did not fit and the policy is Stop.
func (d *decider) noteOverflow(spec v1alpha1.Backup) {
	state := &d.record.Backup
	if spec.OnOverflow != v1alpha1.OverflowStop {
		state.Overflow = nil
		return
	}
	finished := d.finishedBackups()
	if len(finished) == 0 || state.Overflow != nil || finished[0].UID == state.Resolved {
		return
	}
	if c := meta.FindStatusCondition(finished[0].Status.Conditions, v1alpha1.ConditionFailed); c != nil && c.Reason == string(protocol.DoesNotFit) {
		state.Overflow = &render.Overflow{Backup: finished[0].UID, Bytes: finished[0].Status.Size}
	}
}

// stoppedForBackups never holds for data that would go with its pods.
func (d *decider) stoppedForBackups() bool {
	overflow := d.record.Backup.Overflow
	return overflow != nil && overflow.Confirmed && !d.temporary()
}

func (d *decider) checkBackupVolume(spec v1alpha1.Claim, claim *corev1.PersistentVolumeClaim) {
	state := &d.record.Backup
	o := d.errand(job.Check, claim.Name, d.names.Name+"/check")
	o.Capacity, o.OnlyBackups = job.Capacity(spec, claim), render.HoldsOnlyBackups(claim)
	volume := protocol.Digest(string(claim.UID), fmt.Sprint(o.Capacity))
	if state.Checked == volume && state.Overflow == nil {
		state.Problem = ""
		return
	}
	o.ID = volume + protocol.Digest(fmt.Sprint(d.Cluster.Generation))
	if state.Overflow != nil {
		// A backup that goes may have made room.
		o.ID += fmt.Sprint(state.Overflow.Backup, len(d.Backups))
		o.Args = []string{fmt.Sprint("--need=", state.Overflow.Bytes)}
	}
	run := d.board.AddWritable(o)
	switch result, _, ended := run.Result(); {
	case !ended:
		if reason, message := run.Obstacle(d.Now, d.StallTimeout); reason != "" {
			d.backupFailed.offer(reason, "%s%s", message, d.claimTrouble(claim))
		}
	case result.Failure == nil:
		if state.Overflow != nil {
			state.Resolved = state.Overflow.Backup
		}
		state.Checked, state.Overflow, state.Problem = volume, nil, ""
	default:
		d.board.Retry(run, d.Now, 2*d.Poll)
		state.Problem = kube.Truncate(result.Failure.Detail)
		if state.Overflow != nil && result.Failure.Cause == protocol.DoesNotFit {
			state.Overflow.Confirmed = true
		}
	}
	if state.Problem != "" && state.Overflow == nil {
		d.backupFailed.offer(reasonBackupVolume, "Claim %s cannot be written (%s): give its volume to the members' user, or set podTemplate.spec.securityContext", claim.Name, state.Problem)
	}
}

func (d *decider) claimTrouble(claim *corev1.PersistentVolumeClaim) string {
	if why := d.Warnings[claim.UID]; why != "" {
		return ". The claim says: " + kube.Truncate(why)
	}
	return ""
}

// awaitsBackupVolume keeps a new cluster from taking writes that could not be backed up.
func (d *decider) awaitsBackupVolume() bool {
	spec := d.Cluster.Spec.Backup
	if spec == nil || d.record.Backup.Checked != "" || d.StatefulSet != nil || !d.untouched() {
		return false
	}
	if d.backupFailed.set() {
		d.held.offer(reasonBackupVolume, "The members are founded once backups have a volume. %s", d.backupFailed.message)
	}
	d.working = notef(reasonFounding, "Waiting for claim %s, since the members are founded once backups have a volume", d.names.BackupClaim(spec.Storage))
	return true
}

// errand is one that goes with the cluster.
func (d *decider) errand(kind job.Kind, claim, path string) job.Spec {
	return job.Spec{
		Names: d.names, Kind: kind, Image: d.AgentImage, Claim: claim, Path: path, Cluster: d.Cluster,
		Owners: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "EtcdCluster", Name: d.Cluster.Name, UID: d.Cluster.UID}},
	}
}
