package membership

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// RemoveLost removes a member that is down and will not come back. That comes before any addition, which etcd refuses
// while a member is down.
func RemoveLost(v *view.View) (r step.Result) {
	for _, m := range v.Members {
		switch {
		case m.Peer == nil || m.Serving:
			continue
		case m.Lost():
			r.Progress.Offer(reason.Repairing, "Replacing member %s: %s", m.Name, health.Explain(m).Message)
			remove(m, "its data is lost", &r)
		case m.Surplus():
			r.Progress.Offer(reason.ScalingDown, "Removing member %s", m.Name)
			remove(m, "the cluster is smaller now", &r)
		case m.Peer.Learner && isStuck(m):
			r.Progress.Offer(reason.Repairing, "Removing learner %s, which keeps others from joining", m.Name)
			remove(m, "it did not catch up", &r)
		default:
			continue
		}
		return r.AndStop()
	}
	return r
}

// isStuck says whether a learner has failed to start in time, while another pod waits to join. etcd allows one learner.
func isStuck(m *view.Member) bool {
	v, authorized := m.View, m.Assignment().Authorization
	mayYetStart := m.Probe.Running || authorized != nil && v.Now.Sub(authorized.Since) < v.StallTimeout || !m.Assigned() && canJoin(m)
	return !mayYetStart && v.Members.Any(func(other *view.Member) bool { return other.Peer == nil && canJoin(other) })
}

// ScaleDown removes the surplus member with the highest ordinal, once all the others are serving and ready.
func ScaleDown(v *view.View) (r step.Result) {
	leaving := v.Members.Where(func(m *view.Member) bool { return m.Peer != nil && m.Surplus() })
	if len(leaving) == 0 {
		return r
	}
	m := leaving[len(leaving)-1]
	r.Progress.Offer(reason.ScalingDown, "Removing member %s%s", m.Name, health.Obstacle(v.Members[:v.Target()]))
	if v.OthersSteady(m) {
		remove(m, "the cluster is smaller now", &r)
	}
	return r.AndStop()
}

// removable says whether the members that stay would have a quorum without m.
func removable(m *view.Member) bool {
	voters := m.View.Voters()
	return m.Peer.Learner || voters > 1 && m.View.ServingBesides(m) >= view.Majority(voters-1)
}

// remove takes a member out of etcd if that is safe. A leader first transfers leadership, and is removed in a later reconcile.
func remove(m *view.Member, because string, r *step.Result) {
	via := m.View.Members.First(func(other *view.Member) bool { return other != m && other.Serving && other.Probe.Status != nil })
	if via != nil && removable(m) && !pods.MoveLeader(m, r) {
		// Learners and lost members are not counted on for a majority in any case.
		if m.Votes() && !m.Lost() {
			m.View.Edit(r).State.Removing = observed.FormatID(m.Peer.ID)
		}
		r.Announce(step.Notef("MemberRemoved", "Removed member %s (%s): %s", m.Name, observed.FormatID(m.Peer.ID), because),
			action.RemoveMember{Via: action.Via(via.Name), Member: m.Name, ID: m.Peer.ID})
	}
}
