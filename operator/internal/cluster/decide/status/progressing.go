package status

import (
	"cmp"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// progress returns the reason and message of the Progressing condition, and whether that condition is true.
func progress(v *view.View, unready step.Note) (n step.Note, progressing bool) {
	found := &v.Earlier.Findings
	switch {
	case found.Outage.IsSet():
		return found.Outage.Note, true
	case found.Blocked.IsSet():
		return found.Blocked.Note, false
	case found.DeletionBlocked.IsSet():
		return found.DeletionBlocked.Note, false
	case v.State.Size == 0 && len(v.Pods) > 0 && !v.Deleting():
		return step.Notef(reason.Pausing, "Stopping the members"), true
	case found.Progress.IsSet():
		return found.Progress.Note, true
	case v.State.Size == 0:
		return step.Notef(reason.Reconciled, "The cluster is paused"), false
	case len(v.Pods) > v.Replicas():
		return step.Notef(reason.ScalingDown, "Waiting for the pods of removed members to go"), true
	case unready.IsSet():
		return step.Notef(cmp.Or(plannedChange(v), reason.WaitingForMembers), "%s", unready.Message), true
	case v.Members.Any(awaitsChange):
		return step.Notef(cmp.Or(plannedChange(v), reason.WaitingForMembers), "Waiting for etcd to answer"), true
	}
	return step.Notef(reason.Reconciled, "The cluster matches its spec"), false
}

// awaitsChange says whether a change is due for the member that cannot be made without etcd's member list.
func awaitsChange(m *view.Member) bool {
	wanted := m.Ordinal < m.View.Target()
	return m.Outdated() || m.Assigned() != wanted || wanted && m.OnOldStorage() || m.ReplaceRequested() || m.AwaitsNewClaim()
}
