package membership

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/storage"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// RestartIdle restarts the outdated pods in which etcd does not run. That cannot harm quorum, so they are all restarted
// at once.
func RestartIdle(v *view.View) (r step.Result) {
	if v.State.Plan.KeepStopped || !v.SetIsCurrent() {
		return r
	}
	for _, m := range v.Members[:v.Replicas()] {
		if !m.Idle() || !m.Outdated() && render.LayoutOf(m.Pod) == v.State.Applied.Layout {
			continue
		}
		neverRan := m.Report.State == "" && m.LastExit() == nil && m.Container().RestartCount == 0
		empty := neverRan || m.Report.State == protocol.Blank && m.Report.Volume != m.Assignment().Volume
		if !m.LosesDataOnRestart() || empty || !m.Assigned() && (v.HasMemberList() || v.NeverHadData()) {
			pods.Restart(m, &r)
		}
	}
	return r
}

// Roll restarts one member that is due for a restart, and whose data survives it.
func Roll(v *view.View) (r step.Result) {
	due := v.Members.Where(func(m *view.Member) bool {
		return m.Peer != nil && !m.LosesDataOnRestart() && (m.Outdated() || storage.RestartGivesRoom(m) || m.Present() && m.AwaitsNewClaim())
	})
	if len(due) == 0 {
		return r
	}
	m := pods.Next(due)
	r.Progress.Offer(reason.RollingOut, "Restarting members one at a time; %s is next%s", m.Name, health.VotersObstacle(v))
	if !m.Idle() && v.SetIsCurrent() && pods.MayStop(m, &r) {
		pods.Restart(m, &r)
	}
	return r.AndStop()
}

// rollWithoutMemberList restarts members when none responds to the operator, so that the user can revert the spec
// change that caused that. It restarts only a member that has been unusable since it started, and counts every member
// in the plan ConfigMap as a voter.
func rollWithoutMemberList(v *view.View, r *step.Result) {
	all := v.Members.Where((*view.Member).Assigned)
	due := all.Where(func(m *view.Member) bool { return m.Outdated() && !m.LosesDataOnRestart() && unusable(m) })
	// If a majority has lost its data or its nodes, no spec change can bring quorum back, so a restart would not help.
	gone := all.Where(func(m *view.Member) bool { return m.Lost() || m.NodeAway || m.Pod != nil && m.Pod.Spec.NodeName == "" })
	if len(due) == 0 || !v.SetIsCurrent() || len(all)-len(gone) < view.Majority(len(all)) {
		return
	}
	m := due[len(due)-1]
	r.Progress.Offer(reason.RollingOut, "Restarting members one at a time; %s is next", m.Name)
	othersServe := !all.Any(func(other *view.Member) bool { return other != m && (!other.Probe.Healthy || !other.PodReady()) })
	stopping := all.Any(func(other *view.Member) bool { return !other.Present() })
	if !v.Quorate() && !m.PodReady() && !stopping || othersServe && pods.OutageIsAnnounced(m, r) {
		pods.Restart(m, r)
	}
}

// unusable says whether etcd has been running for longer than the stall timeout, and accepts no writes.
func unusable(m *view.Member) bool {
	running := m.Container().State.Running
	if running == nil || !m.Probe.Running || m.NodeAway || m.Ready() || m.View.Now.Sub(running.StartedAt.Time) < m.View.StallTimeout {
		return false
	}
	neverReady := !m.PodReady() && !m.ReadyChanged().After(running.StartedAt.Time)
	return neverReady || m.Probe.WriteFailure != ""
}
