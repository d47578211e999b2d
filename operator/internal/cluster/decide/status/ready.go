package status

import (
	"cmp"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// unready returns why the condition Ready is false, or the zero value if it is true.
func unready(v *view.View, quorumLost step.Note) step.Note {
	found := &v.Earlier.Findings
	switch {
	case v.State.Version == 0:
		return cmp.Or(found.Blocked.Note, found.Progress.Note, step.Notef(reason.Deleting, "The cluster is being deleted"))
	case v.StoppedForBackups() && found.Blocked.IsSet():
		return found.Blocked.Note
	case v.State.Size == 0:
		return step.Notef(reason.Paused, "The cluster is paused, and keeps its volumes: raise size to wake it")
	case quorumLost.IsSet():
		return quorumLost
	case found.Degraded.IsSet():
		return found.Degraded.Note
	}
	size := cmp.Or(v.WantedSize(), v.State.Size)
	waiting := v.Members.Where(func(m *view.Member) bool { return m.Ordinal < size && !m.Ready() })
	switch {
	case len(waiting) == 0:
		return step.Note{}
	case found.Blocked.IsSet() && v.State.ClusterID == "":
		return found.Blocked.Note
	}
	return step.Notef(reason.WaitingForMembers, "Not serving: %s%s", waiting, health.Obstacle(waiting))
}
