package decide

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// outdated says whether the pod runs another version, options or template than the accepted ones.
func (d *decider) outdated(m *member) bool {
	return m.present() && !d.spared(m) && !d.record.Applied.Process.Runs(m.pod)
}

// discards says whether the pod's successor would not find the pod's data.
func (d *decider) discards(m *member) bool {
	if m.pod == nil {
		return false
	}
	sameClaim := d.mountsOwnClaim(m) && d.record.Applied.Storage.Mode() == v1alpha1.StorageClaims
	return d.spared(m) || render.Temporary(m.pod) || render.LayoutOf(m.pod) != d.record.Applied.Layout && !sameClaim || d.lastCopies(m)
}

// restartIdle renews pods in which etcd does not run. Quorum has nothing to lose by them, so they wait for nothing.
func (d *decider) restartIdle() {
	if d.plan.KeepStopped || !d.setIsCurrent() {
		return
	}
	for _, m := range d.members[:d.replicas()] {
		if !m.idle() || !d.outdated(m) && render.LayoutOf(m.pod) == d.record.Applied.Layout {
			continue
		}
		neverRan := m.report.State == "" && m.lastExit() == nil && m.container().RestartCount == 0
		empty := neverRan || m.report.State == protocol.Blank && m.report.Volume != d.plan.Assignments[m.name].Volume
		if !d.discards(m) || empty || !d.seated(m) && (d.known() || d.untouched()) {
			d.restart(m)
		}
	}
}

// roll restarts one member whose data survives that: a sick one first, the leader last.
func (d *decider) roll() bool {
	due := d.where(func(m *member) bool {
		return m.peer != nil && !d.discards(m) && (d.outdated(m) || d.needsQuota(m) || m.present() && d.awaitsNewClaim(m))
	})
	if len(due) == 0 {
		return false
	}
	m := d.nextInWalk(due)
	d.working.offer(reasonRollingOut, "Restarting members one at a time; %s is next%s", m.name, d.obstacle(d.where(d.votes)))
	if !m.idle() && d.setIsCurrent() && d.mayStop(m) {
		d.restart(m)
	}
	return true
}

// rollWithoutMemberList lets an edit be taken back when it has left no member that answers the operator. It restarts
// only a member that has not been of use since it started, and counts every seat as a voter.
func (d *decider) rollWithoutMemberList() {
	seated := d.where(d.seated)
	due := slices.DeleteFunc(slices.Clone(seated), func(m *member) bool { return !d.outdated(m) || d.discards(m) || !d.unusable(m) })
	// No edit brings back a majority whose data or nodes have gone.
	gone := d.where(func(m *member) bool {
		return d.seated(m) && (d.lost(m) || m.nodeAway || m.pod != nil && m.pod.Spec.NodeName == "")
	})
	if len(due) == 0 || !d.setIsCurrent() || len(seated)-len(gone) < majority(len(seated)) {
		return
	}
	m := due[len(due)-1]
	d.working.offer(reasonRollingOut, "Restarting members one at a time; %s is next", m.name)
	othersServe := !slices.ContainsFunc(seated, func(other *member) bool { return other != m && (!other.probe.Healthy || !other.podReady()) })
	stopping := slices.ContainsFunc(seated, func(other *member) bool { return !other.present() })
	if !d.quorate() && !m.podReady() && !stopping || othersServe && d.outageIsKnown(m) {
		d.restart(m)
	}
}

// unusable says whether etcd runs, has had its time, and has taken no write.
func (d *decider) unusable(m *member) bool {
	running := m.container().State.Running
	if running == nil || !m.probe.Running || m.nodeAway || d.ready(m) || d.Now.Sub(running.StartedAt.Time) < d.StallTimeout {
		return false
	}
	neverReady := !m.podReady() && !m.readyChanged().After(running.StartedAt.Time)
	return neverReady || m.probe.WriteFailure != ""
}

func (d *decider) nextInWalk(due []*member) *member {
	if i := slices.IndexFunc(due, func(m *member) bool { return !m.writes() }); i >= 0 {
		return due[i]
	}
	for _, m := range slices.Backward(due) {
		if !d.leads(m) {
			return m
		}
	}
	return due[0]
}

// mayStop says whether a member may be stopped now. If not, it does what it can toward that.
func (d *decider) mayStop(m *member) bool {
	switch {
	case m.idle():
		return true
	case m.nodeAway || !d.known():
		return false
	case !m.serving:
		stopping := d.any(func(other *member) bool { return other.peer != nil && !other.present() })
		return !stopping && d.servingBesides(m) >= majority(d.voters())
	case !d.othersSteady(m):
		return false
	}
	return d.outageIsKnown(m) && !d.handOver(m)
}

// outageIsKnown is true if the member's restart is no outage, or status has said that it is.
func (d *decider) outageIsKnown(m *member) bool {
	if d.voters() >= 3 {
		return true
	}
	d.outage = notef(reasonOutage, "Member %s must restart, and with fewer than 3 voters the cluster stops serving until it is back. Use size 3 to avoid this", m.name)
	said := meta.FindStatusCondition(d.Cluster.Status.Conditions, v1alpha1.ConditionProgressing)
	return said != nil && said.Reason == reasonOutage
}

func (d *decider) restart(m *member) {
	d.announce(notef("MemberRestarted", "Restarting %s", m.name), action.Delete{Object: m.pod})
}
