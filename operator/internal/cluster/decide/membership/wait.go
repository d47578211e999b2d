package membership

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
)

// AwaitMemberList stops all membership changes and restarts while the cluster is paused, stopped or not bootstrapped,
// and while etcd's member list cannot be read. In the last case it still lets a bad edit of the spec be reverted.
func AwaitMemberList(v *view.View) (r step.Result) {
	switch {
	case v.State.Size == 0 || v.State.Plan.KeepStopped || v.Detaching() || !v.Founded():
		r.Stop = true
	case !v.HasMemberList():
		r.Blocked.OfferNote(MissingCredentials(v))
		rollWithoutMemberList(v, &r)
		r.Stop = true
	}
	return r
}

// MissingCredentials returns a reason and message if a change is due, and etcd's authentication keeps the operator from
// making it.
func MissingCredentials(v *view.View) step.Note {
	denied := v.Members.First(func(m *view.Member) bool { return m.Probe.Denied != "" })
	due := v.Cluster.Annotations[protocol.AnnotationReplace] != "" || v.Members.Any(func(m *view.Member) bool {
		return m.Votes() != (m.Ordinal < v.Target()) || m.Lost() || m.Outdated() || m.DueToMove()
	})
	if denied != nil && (due || v.Migration.Active()) {
		return health.CredentialsNeeded(denied.Probe.Denied)
	}
	return step.Note{}
}

// StopIfCorrupt keeps members from joining or restarting under the alarm CORRUPT. A new member would copy the leader's
// data, which may be the corrupt copy.
func StopIfCorrupt(v *view.View) step.Result { return step.Result{Stop: corrupt(v)} }

// StopIfDeleting skips the later membership steps while the EtcdCluster is being deleted, so that healthy members keep
// running, unless the deletion reverts a migration. A member whose PVC was deleted too keeps its data only for as long
// as its pod runs.
func StopIfDeleting(v *view.View) step.Result {
	return step.Result{Stop: v.Deleting() && !v.Migration.Withdrawing}
}
