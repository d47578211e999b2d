// Package rollback carries out `kubectl holdfast restore`, which replaces the data of a running cluster with a backup.
//
// A Job first tries the restore while etcd serves. Then the members are stopped, and another Job prepares the snapshot
// for the first member. Up to there the request can fail or be withdrawn, and the members go on with their data. Only once
// that Job offers the snapshot does the plan change to a new history, which package backups then restores as for a new
// cluster.
package rollback

import (
	"cmp"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/backups"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/membership"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// OnRequest advances the request in the cluster's annotation by one step.
func OnRequest(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	s := v.State
	request, stands := standingRequest(v, &r)
	if s.Rollback != nil && s.Rollback.Refusal == "" && (!stands || s.Rollback.From.Request != request.ID) {
		s.Rollback.Refusal = "the request was withdrawn"
	}
	if !stands {
		return r
	}
	if s.Rollback == nil || s.Rollback.From.Request != request.ID {
		s.Rollback = accept(v, request)
	}
	switch s.Rollback.Refusal = cmp.Or(s.Rollback.Refusal, obstacle(v)); {
	case s.Rollback.Refusal != "":
	case !s.Rollback.Deadline.IsZero():
		stop(v, &r)
	case beingSaved(v, request):
		r.Progress.Override(reason.Restoring, "Waiting for continuous backup to reach %s", backups.Describe(&s.Rollback.From))
	default:
		try(v, &r)
	}
	if s.Rollback != nil && s.Rollback.Refusal != "" {
		s.Plan.KeepStopped = v.Earlier.State != nil && v.Earlier.State.Plan.KeepStopped
		r.Warn(step.Notef("RestoreRefused", "The cluster was not restored: %s", s.Rollback.Refusal))
		r.Annotate(protocol.AnnotationRestore, "")
	}
	return r
}

// standingRequest returns the request, unless there is none or it has been dealt with. It removes one that has.
func standingRequest(v *view.View, r *step.Result) (request protocol.RestoreRequest, stands bool) {
	text, s := v.Cluster.Annotations[protocol.AnnotationRestore], v.State
	if text == "" {
		return request, false
	}
	readable := json.Unmarshal([]byte(text), &request) == nil && request.ID != ""
	refused := s.Rollback != nil && s.Rollback.From.Request == request.ID && s.Rollback.Refusal != ""
	if stands = readable && !refused && request.Replaces == s.Plan.Token && s.Plan.Token != ""; !stands {
		r.Annotate(protocol.AnnotationRestore, "")
	}
	return request, stands
}

// accept works out what a new request reads.
func accept(v *view.View, request protocol.RestoreRequest) *state.Rollback {
	spec := v1alpha1.Restore{BackupName: request.BackupName, Time: request.Time, Revision: request.Revision, History: request.History}
	hasObject := v.RestoreFrom != nil && v.RestoreFrom.Name == request.BackupName
	if store := job.StoreOf(v.Cluster); store != nil && !hasObject {
		spec.ObjectStore, spec.ClusterName = &v1alpha1.RestoreObjectStore{Bucket: store.Bucket}, store.Cluster
	}
	from, refusal, waiting := backups.Locate(v, spec)
	switch {
	case request.BackupName == "" && request.Time == "" && request.Revision <= 0:
		refusal = "the request names no time, revision or backup"
	case request.BackupName == "" && spec.ObjectStore == nil:
		refusal = "a time or a revision needs continuous backup, and the cluster has no backup.objectStore"
	case waiting != "":
		refusal = fmt.Sprintf("EtcdBackup %s is not complete", request.BackupName)
	}
	if from.Request = request.ID; from.Point != nil {
		from.Point.ObjectStore.IdentitySecretName = request.IdentitySecretName
	}
	from.ReplacedHistory, from.ReplacedID = v.State.Plan.Token, v.State.ClusterID
	if before := v.State.Restore; before != nil && before.Request != "" && v.State.ClusterID == "" {
		// The rollback before this one has never served, so its history has no backups.
		from.ReplacedHistory, from.ReplacedID, from.Highest = before.ReplacedHistory, before.ReplacedID, before.Highest
	}
	if spec.ObjectStore != nil {
		from.Lineage = from.ReplacedHistory
	}
	return &state.Rollback{From: from, Refusal: refusal}
}

// obstacle says why the members cannot be stopped and restored now, or returns "".
func obstacle(v *view.View) string {
	switch away := v.Members.Where(func(m *view.Member) bool { return m.NodeAway && m.Votes() }); {
	case v.State.Size == 0:
		return "it is paused"
	case v.Migration.Active():
		return "it is being migrated"
	case v.Cluster.Annotations[protocol.AnnotationRecover] != "":
		return "it is being recovered"
	case v.State.Applied.Storage.Mode() == v1alpha1.StorageTemporary || v.Members.Any(func(m *view.Member) bool { return m.Pod != nil && render.Temporary(m.Pod) }):
		return "its data goes with its pods, and would not survive their stop"
	case v.Members[0].NodeAway:
		return fmt.Sprintf("the node of %s, which is restored first, does not answer", v.Members[0].Name)
	case len(away) >= view.Majority(len(v.Members.Where((*view.Member).Votes))):
		return fmt.Sprintf("the nodes of %s do not answer, so those members cannot be stopped, and could go on serving the old data", away)
	}
	return ""
}

// beingSaved reports whether etcd has passed the point of a request, and continuous backup is about to store it. A trial
// would refuse that point. A backup that fails or has stalled is not waited for.
func beingSaved(v *view.View, request protocol.RestoreRequest) bool {
	p, _ := v.Progress()
	if request.History != "" && request.History != p.History || p.Window == nil || p.Failure != nil || p.Lag > v.StallTimeout || !v.HasMemberList() {
		return false
	}
	saved, present := p.Window.Latest, v.Source.Probe.Status.Revision
	if at, err := protocol.ParseTime(request.Time); request.Time != "" {
		return err == nil && saved.Revision < present && saved.Time.Before(at) && !at.After(v.Now)
	}
	return saved.Revision < request.Revision && request.Revision <= present
}

// try has a Job do the whole restore but for its last step, while etcd serves.
func try(v *view.View, r *step.Result) {
	s := v.State.Rollback
	spec := backups.RestoreJob(v, job.Try, &s.From)
	spec.ID += s.From.Request
	r.Jobs.Statuses = v.Jobs
	status := r.Jobs.Add(spec)
	r.Progress.Override(reason.Restoring, "Trying a restore of %s, before any member is stopped", backups.Describe(&s.From))
	result, endedAt, ended := status.Result()
	switch _, stuck := status.Obstacle(v.Now, v.StallTimeout); {
	case stuck != "":
		s.Refusal = stuck
	case !ended:
	case result.Failure != nil:
		s.Refusal = kube.Truncate(result.Failure.Detail)
	case result.Snapshot == nil:
		s.Refusal = "the agent named no snapshot, so see that its image is the operator's"
	default:
		if s.Refusal = cmp.Or(backups.WhyUnfit(v.State, &s.From, *result.Snapshot), lacksRoom(v, result.Snapshot.Size)); s.Refusal == "" {
			s.Deadline = v.Now.Add(v.ProgressDeadline() + 3*max(0, endedAt.Sub(status.Job.CreationTimestamp.Time))).UTC()
			r.Announce(step.Notef("RestoreStarted", "Stopping the members to restore revision %d, as asked", result.Snapshot.Revision))
		}
	}
}

// lacksRoom says which member's volume could not hold a database of this size beside all that it holds now, or returns "".
func lacksRoom(v *view.View, size int64) string {
	for _, m := range v.Cluster.Status.Members {
		if volume := v.State.Plan.VolumeBytes; m.Usage != nil && volume > 0 && !quota.Roomy(size, quota.Divide(volume, m.Usage.Used.Value()).Quota) {
			return fmt.Sprintf("the volume of %s has no room for the snapshot beside the %s that would be set aside, so raise storage.volumeSize, or erase old folders in set-aside/", m.Name, &m.Usage.Used)
		}
	}
	return ""
}

// stop keeps the members stopped until the snapshot is offered to the first, and then begins the new history.
func stop(v *view.View, r *step.Result) {
	s, first := v.State.Rollback, v.Members[0]
	membership.StopMembers(v, r)
	r.Progress.Override(reason.Restoring, "The members are stopped to restore %s%s", backups.Describe(&s.From), health.Obstacle(v.Members[:1]))
	mayRun := v.Members.Where(func(m *view.Member) bool {
		return m.Pod != nil && !m.NodeAway && m.Pod.Status.Phase == corev1.PodRunning && (m.Report.State == "" || !m.Present())
	})
	if len(mayRun) > 0 || !first.Report.State.Known() {
		backups.KeepServing(v, r)
		if v.Now.After(s.Deadline) {
			s.Refusal = "the members did not all stop and report in time"
		}
		return
	}
	for _, m := range v.Members {
		if m.Report.Summary != nil {
			s.From.Highest = max(s.From.Highest, m.Report.Summary.Revision)
		}
	}
	source, stuck := backups.ServeSnapshot(first, &s.From, r)
	if s.Refusal = cmp.Or(s.From.Problem, stuck); s.Refusal == "" && source == nil && v.Now.After(s.Deadline) {
		s.Refusal = fmt.Sprintf("the Job did not offer the snapshot in time, so see that its pod runs, and that the operator can reach its port %d", render.ProbePort)
	}
	if s.Refusal != "" || source == nil {
		return
	}
	// The assignment names no volume yet, since the first member's gets a new nonce when its data is set aside.
	plan := &v.State.Plan
	plan.KeepStopped, plan.Token = false, protocol.Digest(plan.Token, s.From.Request)
	plan.Assignments = map[string]protocol.Assignment{first.Name: {Authorization: &protocol.Authorization{Kind: protocol.Restore, Since: v.Now.UTC()}}}
	v.State.ClusterID, v.State.Adopting, v.State.Restore, v.State.Rollback = "", false, &s.From, nil
	r.Annotate(protocol.AnnotationRestore, "")
	r.Announce(step.Notef("Restored", "Replacing the cluster's data with %s, as asked", backups.DescribeRevision(&s.From)))
}
