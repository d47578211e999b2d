package decide

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/release"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// restoring is true from the grant until the first member has served.
func (d *decider) restoring() bool {
	grant := d.plan.Assignments[d.members[0].name].Authorization
	return grant != nil && grant.Kind == protocol.Restore
}

// restoreOrigin stands for the request in spec.restore, and is empty if there is none.
func (d *decider) restoreOrigin() string {
	if spec := d.Cluster.Spec.Restore; spec != nil {
		return protocol.Digest(spec.BackupName, spec.ClaimName, spec.Path)
	}
	return ""
}

// asksForRestore is true for a request that neither this cluster, nor the one that it is a copy of, has dealt with.
func (d *decider) asksForRestore() bool {
	return d.Cluster.Spec.Restore != nil && !d.founded() && d.Cluster.Annotations[v1alpha1.AnnotationRestored] != d.restoreOrigin()
}

// restore takes the place of founding. The history begins only once the snapshot has been verified, so that nothing
// starts, and every mistake can be mended, until then. The grant names one volume and is given once.
func (d *decider) restore() {
	m := d.members[0]
	if !d.chooseSnapshot() {
		return
	}
	state := d.record.Restore
	d.working = notef(reasonRestoring, "Restoring %s from claim %s on %s%s", state.Path, state.Claim, m.name, d.obstacle(d.members[:1]))
	if m.report.Key == "" {
		// The member is starting etcd, or starting again.
		for _, run := range d.Jobs {
			if run.Kind() == job.Serve {
				d.board.Keep(run)
			}
		}
		return
	}
	source := d.offeredSource(m)
	if source == nil && !d.founded() {
		return
	}
	seat := d.plan.Assignments[m.name]
	if !d.founded() {
		d.plan.Token = protocol.Digest(string(d.Cluster.UID), m.report.Volume, source.SHA256)
		d.plan.RestoreID = d.restoreOrigin()
		seat = protocol.Assignment{Volume: m.report.Volume, Authorization: &protocol.Authorization{Since: d.Now.UTC()}}
	}
	seat.Authorization = &protocol.Authorization{Kind: protocol.Restore, InitialCluster: m.name + "=" + d.peerURL(m), Source: source, Since: seat.Authorization.Since}
	d.plan.Assignments[m.name] = seat
}

// chooseSnapshot follows the spec until the restore is done. If that drops the request half way, the record has it.
func (d *decider) chooseSnapshot() bool {
	spec := d.Cluster.Spec.Restore
	if spec == nil {
		return d.record.Restore != nil
	}
	want := render.Restore{Claim: spec.ClaimName, Path: spec.Path}
	if spec.BackupName != "" {
		b := d.RestoreFrom
		switch {
		case b == nil:
			d.refuseRestore("there is no EtcdBackup %s in this namespace", spec.BackupName)
			return false
		case failed(*b) || b.DeletionTimestamp != nil:
			d.refuseRestore("EtcdBackup %s has failed, or is being deleted", b.Name)
			return false
		case !complete(*b):
			d.working = notef(reasonRestoring, "Waiting for EtcdBackup %s to be complete", b.Name)
			return false
		}
		want = render.Restore{Claim: b.Status.ClaimName, Path: b.Status.Path, Expected: b.Status.SHA256}
	}
	if have := d.record.Restore; have == nil || have.Claim != want.Claim || have.Path != want.Path || have.Expected != want.Expected {
		d.record.Restore = &want
	}
	return true
}

// offeredSource has a Job serve the snapshot to this one agent. It is nil until that has verified what it serves.
func (d *decider) offeredSource(m *member) *protocol.Source {
	state := d.record.Restore
	o := d.errand(job.Serve, state.Claim, state.Path)
	o.ClientKey, o.ID, o.OnlyBackups = m.report.Key, fmt.Sprint(d.Cluster.Generation), render.HoldsOnlyBackups(d.RestoreClaim)
	run := d.board.Add(o)
	var offer protocol.Offer
	if run.Pod != nil {
		offer = d.Offers[run.Pod.UID]
	}
	result, _, ended := run.Result()
	reason, obstacle := run.Obstacle(d.Now, d.StallTimeout)
	switch {
	case result.Failure != nil && result.Failure.Cause != protocol.Interrupted:
		state.Problem = kube.Truncate(result.Failure.Detail)
		d.board.Retry(run, d.Now, 2*d.Poll)
	case result.Failure != nil:
		d.working.message += ". The last attempt failed: " + kube.Truncate(result.Failure.Detail)
		d.board.Retry(run, d.Now, d.Poll/6)
	case ended:
		d.board.Retry(run, d.Now, 0)
	case reason != "":
		d.held.offer(reasonRestoreFailed, "%s", obstacle)
	case offer.Snapshot != nil && offer.Client == o.ClientKey:
		if state.Problem = d.unfit(*offer.Snapshot); state.Problem == "" {
			state.Revision = offer.Snapshot.Revision
			return &protocol.Source{Address: render.Address(run.Pod.Status.PodIP, job.StreamPort), Key: offer.Key, SHA256: offer.Snapshot.SHA256}
		}
	}
	if state.Problem != "" {
		d.refuseRestore("snapshot %s on claim %s cannot be used (%s)", state.Path, state.Claim, state.Problem)
	}
	return nil
}

// unfit says why a sound snapshot is not the one to restore here.
func (d *decider) unfit(s protocol.Snapshot) string {
	wanted := d.record.Applied.Process.Version
	want, wantErr := version.ParseGeneric(wanted)
	have, haveErr := version.ParseGeneric(cmp.Or(s.DataVersion, s.EtcdVersion))
	storage := d.record.Applied.Storage
	switch expected := d.record.Restore.Expected; {
	case expected != "" && s.SHA256 != expected:
		return fmt.Sprintf("its SHA-256 is %s, and its EtcdBackup has %s, so it was altered", s.SHA256, expected)
	case storage.VolumeSize != nil && !d.record.Applied.Process.SetsQuota() && s.Size > quotaFor(storage.VolumeSize.Value()):
		return fmt.Sprintf("it is larger than the %s of database that a volume of %s has room for, so raise storage.volumeSize", bytes(quotaFor(storage.VolumeSize.Value())), storage.VolumeSize)
	case wantErr != nil || haveErr != nil:
	case have.Minor() > want.Minor():
		return fmt.Sprintf("it is from etcd 3.%d, which is too new for %s", have.Minor(), wanted)
	case latestToOpen(have.Minor()) < want.Minor():
		return fmt.Sprintf("it is from etcd 3.%d, which is too old for %s, so restore it on 3.%d and then upgrade", have.Minor(), wanted, latestToOpen(have.Minor()))
	}
	return ""
}

// latestToOpen is the latest minor version that takes a snapshot of the given one. etcd 3.5 takes every earlier one,
// since it does not go by the cluster version in the database, as its successors do.
func latestToOpen(minor uint) uint { return max(minor+1, release.Oldest.Minor()) }

func (d *decider) refuseRestore(format string, args ...any) {
	d.held.offer(reasonRestoreFailed, "Nothing is restored, and no member starts, since %s: mend that or spec.restore, and the operator tries again", fmt.Sprintf(format, args...))
}

func (d *decider) restoreStatus() *v1alpha1.RestoreStatus {
	state := d.record.Restore
	switch {
	case state != nil && d.founded() && !d.restoring():
		return &v1alpha1.RestoreStatus{State: v1alpha1.RestoreDone, Message: fmt.Sprintf("The cluster began as revision %d of %s on claim %s", state.Revision, state.Path, state.Claim)}
	case d.Cluster.Spec.Restore == nil && !d.restoring():
		return nil
	case d.Cluster.Status.Restore != nil && d.Cluster.Status.Restore.State == v1alpha1.RestoreDone:
		return d.Cluster.Status.Restore // The record was deleted, and rebuilt without it.
	case d.founded() && !d.restoring():
		return &v1alpha1.RestoreStatus{State: v1alpha1.RestoreSkipped, Message: "The volumes held data already, which was taken up: a restore is done only once"}
	}
	return &v1alpha1.RestoreStatus{State: v1alpha1.RestorePending}
}
