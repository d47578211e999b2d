// Package pods holds what steps of several subjects do to a member's pod: stop it without harm to quorum, and make its
// kubelet refresh the mounted plan.
package pods

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Restart asks for the member's pod to be deleted. The StatefulSet makes it again.
func Restart(m *view.Member, r *step.Result) {
	r.Announce(step.Notef("MemberRestarted", "Restarting %s", m.Name), action.Delete{Object: m.Pod})
}

// Next chooses which member to restart first: one that accepts no writes or is not ready if there is one, and the
// leader last.
func Next(due view.Members) *view.Member {
	if m := cmp.Or(due.First(func(m *view.Member) bool { return !m.Writes() }), due.First(func(m *view.Member) bool { return !m.PodReady() })); m != nil {
		return m
	}
	for _, m := range slices.Backward(due) {
		if !m.Leads() {
			return m
		}
	}
	return due[0]
}

// MayStop reports whether the member can be stopped safely now. If not, it may add to r what must happen first, such as
// a leadership transfer.
func MayStop(m *view.Member, r *step.Result) bool {
	v := m.View
	switch {
	case m.Idle():
		return true
	case m.NodeAway || !v.HasMemberList():
		return false
	case !m.Serving:
		stopping := v.Members.Any(func(other *view.Member) bool { return other.Peer != nil && !other.Present() })
		return !stopping && v.ServingBesides(m) >= view.Majority(v.Voters())
	case !v.OthersSteady(m):
		return false
	}
	return OutageIsAnnounced(m, r) && !MoveLeader(m, r)
}

// OutageIsAnnounced returns true if restarting the member does not interrupt service, or if the EtcdCluster's status
// already warns that it will.
func OutageIsAnnounced(m *view.Member, r *step.Result) bool {
	if m.View.Voters() >= 3 {
		return true
	}
	r.Outage.Override(reason.RestartCausesOutage, "Member %s must restart, and with fewer than 3 voters the cluster stops serving until it is back. Use size 3 to avoid this", m.Name)
	said := meta.FindStatusCondition(m.View.Cluster.Status.Conditions, v1alpha1.ConditionProgressing)
	return said != nil && said.Reason == reason.RestartCausesOutage
}

// MoveLeader asks the member, if it is the leader, to transfer leadership to one that is likely to stay. It returns
// false if there is nothing to do.
func MoveLeader(m *view.Member, r *step.Result) bool {
	v := m.View
	candidates := v.Members.Where(func(other *view.Member) bool {
		// No member accepts writes under the alarm CORRUPT, and any that serves can lead.
		return other != m && (other.Writes() || other.Serving && other.UnderCorruptAlarm())
	})
	if !m.Serving || m.Probe.Status == nil || !m.Leads() || len(candidates) == 0 {
		return false
	}
	stays := candidates.First(func(c *view.Member) bool { return c.Ordinal < v.State.Size && !c.Outdated() && !c.OnOldStorage() })
	to := cmp.Or(stays, candidates[len(candidates)-1])
	r.Do(action.MoveLeader{Via: action.Via(m.Name), Member: to.Name, ID: to.Peer.ID})
	return true
}
