package backups

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/release"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Restoring says whether the first member has been authorized to restore a snapshot, and has yet to serve.
func Restoring(v *view.View) bool {
	authorized := v.Members[0].Assignment().Authorization
	return authorized != nil && authorized.Kind == protocol.Restore
}

// Restore bootstraps the cluster from a snapshot instead of empty. A Job verifies the snapshot and serves it to the
// first member's agent. No member starts before the snapshot has been verified, so until then any mistake in the spec
// can be corrected. v must come from [view.View.Edit].
func Restore(v *view.View, r *step.Result) {
	m, plan := v.Members[0], &v.State.Plan
	if !chooseSnapshot(v, r) {
		return
	}
	from := v.State.Restore
	r.Progress.Override(reason.Restoring, "Restoring %s from claim %s on %s%s", from.Path, from.Claim, m.Name, health.Obstacle(v.Members[:1]))
	r.Jobs.Statuses = v.Jobs
	if m.Report.Key == "" {
		// Keep the Job: the agent does not respond while it starts etcd or is restarted, and may need the snapshot
		// again afterwards.
		for _, status := range v.Jobs {
			if status.Kind() == job.Serve {
				r.Jobs.Keep(status)
			}
		}
		return
	}
	source := serveSnapshot(m, r)
	if source == nil && !v.Founded() {
		return
	}
	assigned := m.Assignment()
	if !v.Founded() {
		plan.Token, plan.RestoreID = protocol.Digest(string(v.Cluster.UID), m.Report.Volume, source.SHA256), v.RestoreID()
		assigned = protocol.Assignment{Volume: m.Report.Volume, Authorization: &protocol.Authorization{Since: v.Now.UTC()}}
	}
	assigned.Authorization = &protocol.Authorization{Kind: protocol.Restore, InitialCluster: m.Name + "=" + m.PeerURL(), Source: source, Since: assigned.Authorization.Since}
	plan.Assignments[m.Name] = assigned
}

// chooseSnapshot stores which snapshot spec.restore names, and returns false if there is none to use. If spec.restore
// is removed half way, the stored snapshot is still used.
func chooseSnapshot(v *view.View, r *step.Result) bool {
	spec := v.Cluster.Spec.Restore
	if spec == nil {
		return v.State.Restore != nil
	}
	want := state.Restore{Claim: spec.ClaimName, Path: spec.Path}
	if spec.BackupName != "" {
		b := v.RestoreFrom
		switch {
		case b == nil:
			refuseRestore(r, "there is no EtcdBackup %s in this namespace", spec.BackupName)
			return false
		case failed(*b) || b.DeletionTimestamp != nil:
			refuseRestore(r, "EtcdBackup %s has failed, or is being deleted", b.Name)
			return false
		case !complete(*b):
			r.Progress.Override(reason.Restoring, "Waiting for EtcdBackup %s to be complete", b.Name)
			return false
		}
		want = state.Restore{Claim: b.Status.ClaimName, Path: b.Status.Path, Expected: b.Status.SHA256}
	}
	if have := v.State.Restore; have == nil || have.Claim != want.Claim || have.Path != want.Path || have.Expected != want.Expected {
		v.State.Restore = &want
	}
	return true
}

// serveSnapshot has a Job serve the snapshot to this member's agent alone. It returns where the agent can fetch it, or
// nil until the Job has verified it.
func serveSnapshot(m *view.Member, r *step.Result) *protocol.Source {
	v, from := m.View, m.View.State.Restore
	serve := v.JobSpec(job.Serve, from.Claim, from.Path)
	serve.ClientKey, serve.ID, serve.OnlyBackups = m.Report.Key, fmt.Sprint(v.Cluster.Generation), render.HoldsOnlyBackups(v.RestoreClaim)
	status := r.Jobs.Add(serve)
	var offer protocol.Offer
	if status.Pod != nil {
		offer = v.Offers[status.Pod.UID]
	}
	result, _, ended := status.Result()
	stuck, obstacle := status.Obstacle(v.Now, v.StallTimeout)
	switch {
	case result.Failure != nil && result.Failure.Cause != protocol.Interrupted:
		from.Problem = kube.Truncate(result.Failure.Detail)
		r.Jobs.Retry(status, v.Now, 2*v.Poll)
	case result.Failure != nil:
		r.Progress.Message += ". The last attempt failed: " + kube.Truncate(result.Failure.Detail)
		r.Jobs.Retry(status, v.Now, v.Poll/6)
	case ended:
		r.Jobs.Retry(status, v.Now, 0)
	case stuck != "":
		r.Blocked.Offer(reason.RestoreFailed, "%s", obstacle)
	case offer.Snapshot != nil && offer.Client == serve.ClientKey:
		if from.Problem = whyUnfit(v.State, *offer.Snapshot); from.Problem == "" {
			from.Revision = offer.Snapshot.Revision
			return &protocol.Source{Address: render.Address(status.Pod.Status.PodIP, job.StreamPort), Key: offer.Key, SHA256: offer.Snapshot.SHA256}
		}
	}
	if from.Problem != "" {
		refuseRestore(r, "snapshot %s on claim %s cannot be used (%s)", from.Path, from.Claim, from.Problem)
	}
	return nil
}

// whyUnfit says why a sound snapshot cannot be restored into this cluster. It returns "" if it can.
func whyUnfit(s *state.State, snapshot protocol.Snapshot) string {
	wanted, volume := s.Applied.Process.Version, s.Applied.Storage.VolumeSize
	want, wantErr := version.ParseGeneric(wanted)
	have, haveErr := version.ParseGeneric(cmp.Or(snapshot.DataVersion, snapshot.EtcdVersion))
	switch expected := s.Restore.Expected; {
	case expected != "" && snapshot.SHA256 != expected:
		return fmt.Sprintf("its SHA-256 is %s, and its EtcdBackup has %s, so it was altered", snapshot.SHA256, expected)
	case volume != nil && !s.Applied.Process.SetsQuota() && snapshot.Size > quota.For(volume.Value()):
		return fmt.Sprintf("it is larger than the %s of database that a volume of %s has room for, so raise storage.volumeSize", kube.Quantity(quota.For(volume.Value())), volume)
	case wantErr != nil || haveErr != nil:
	case have.Minor() > want.Minor():
		return fmt.Sprintf("it is from etcd 3.%d, which is too new for %s", have.Minor(), wanted)
	case latestToOpen(have.Minor()) < want.Minor():
		return fmt.Sprintf("it is from etcd 3.%d, which is too old for %s, so restore it on 3.%d and then upgrade", have.Minor(), wanted, latestToOpen(have.Minor()))
	}
	return ""
}

// latestToOpen returns the latest minor version of etcd that can restore a snapshot of the given minor version. etcd
// 3.5 restores every earlier one, since unlike its successors it ignores the cluster version in the database.
func latestToOpen(minor uint) uint { return max(minor+1, release.Oldest.Minor()) }

func refuseRestore(r *step.Result, format string, args ...any) {
	r.Blocked.Offer(reason.RestoreFailed, "Nothing is restored, and no member starts, since %s: mend that or spec.restore, and the operator tries again", fmt.Sprintf(format, args...))
}

// RestoreStatus returns status.restore, which is nil for a cluster that was not restored and is not to be.
func RestoreStatus(v *view.View) *v1alpha1.RestoreStatus {
	from, before, running := v.State.Restore, v.Cluster.Status.Restore, v.Founded() && !Restoring(v)
	switch {
	case from != nil && running:
		return &v1alpha1.RestoreStatus{State: v1alpha1.RestoreDone, Message: fmt.Sprintf("The cluster began as revision %d of %s on claim %s", from.Revision, from.Path, from.Claim)}
	case v.Cluster.Spec.Restore == nil && !Restoring(v):
		return nil
	case before != nil && before.State == v1alpha1.RestoreDone:
		return before // The ConfigMap was deleted, and the state was rebuilt without the restore.
	case running:
		return &v1alpha1.RestoreStatus{State: v1alpha1.RestoreSkipped, Message: "The volumes held data already, which was taken up: a restore is done only once"}
	}
	return &v1alpha1.RestoreStatus{State: v1alpha1.RestorePending}
}
