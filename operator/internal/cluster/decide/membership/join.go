package membership

import (
	"cmp"
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// A new member takes three reconciles: Join adds it to etcd as a learner, Promote assigns it its blank volume, and once it
// has caught up Promote makes it a voter.

// SetAsideOldData has the agent move aside any old data on the volume of a pod that is to join etcd. It leaves another
// cluster's data alone unless that is on this cluster's own PVC.
func SetAsideOldData(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	for _, m := range v.Members[:v.Target()] {
		found := m.Report.State
		old := found == protocol.Data || found == protocol.Damaged || found == protocol.Foreign && m.MountsOwnClaim()
		if old && v.State.Plan.Token != "" && m.Peer == nil && !m.DueToMove() && !m.ReplaceRequested() {
			v.State.Plan.SetAside[m.Name] = m.Report.Volume
			if v.StoredPlan.SetAside[m.Name] != m.Report.Volume {
				r.Announce(step.Notef("DataSetAside", "Moving what the volume of %s holds to its folder set-aside/", m.Name))
			}
		}
	}
	return r
}

// Join adds the next missing member as a learner. It waits for that member's blank volume, so that a pod which cannot
// start is never added to etcd's member list.
func Join(v *view.View) (r step.Result) {
	waiting := v.Members[:v.Target()].Where(func(m *view.Member) bool { return m.Peer == nil })
	if len(waiting) == 0 {
		return r
	}
	m := waiting.First(canJoin)
	if m == nil {
		r.Progress.Offer(reason.Joining, "Member %s is to join%s", waiting[0].Name, health.Obstacle(waiting))
		return r.AndStop()
	}
	r.Progress.Offer(reason.Joining, "Adding member %s, once all voters have been connected for 5 seconds%s", m.Name, health.VotersObstacle(v))
	r.Announce(step.Notef("LearnerAdded", "Added %s as a learner", m.Name), action.AddLearner{Via: action.Via(v.Source.Name), Member: m.Name, PeerURL: m.PeerURL()})
	return r.AndStop()
}

// Promote manages the cluster's one learner. It lets the learner's agent start etcd on its blank volume, and later
// promotes the learner to a voter.
func Promote(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	m := v.Members.First(func(m *view.Member) bool { return m.Peer != nil && m.Peer.Learner })
	if m == nil {
		return r
	}
	id := observed.FormatID(m.Peer.ID)
	r.Progress.Offer(reason.Joining, "Member %s is catching up as a learner%s", m.Name, health.Obstacle(view.Members{m}))
	switch {
	case m.DueToMove() && !m.Probe.Healthy:
		remove(m, "its volume is to be replaced", &r)
	case !m.Assigned() && canJoin(m):
		v.State.Plan.Assignments[m.Name] = protocol.Assignment{
			Volume: m.Report.Volume, ID: id, Learner: true,
			Authorization: &protocol.Authorization{Kind: protocol.Join, InitialCluster: initialCluster(v), Since: v.Now.UTC()},
		}
	case !m.Assigned() && m.Report.State.Known() && m.Report.State != protocol.Blank:
		remove(m, "its volume is not blank", &r)
	case m.Present() && m.Probe.Healthy:
		// The request goes to the leader. A follower would forward it without the user name from the operator's client
		// certificate.
		via := cmp.Or(v.Members.First(func(other *view.Member) bool { return other.Serving && other.Leads() }), v.Source)
		r.Announce(step.Notef("MemberPromoted", "Member %s (%s) has caught up, and votes", m.Name, id), action.Promote{Via: action.Via(via.Name), Member: m.Name, ID: m.Peer.ID})
	}
	return r.AndStop()
}

// canJoin says whether the member is wanted, and has a blank volume and a pod that are going to stay.
func canJoin(m *view.Member) bool {
	leaving := m.Outdated() || m.DueToMove() || m.ReplaceRequested() || m.ClaimTerminating()
	return m.Ordinal < m.View.Target() && m.Report.State == protocol.Blank && m.View.State.Plan.Token != "" && !leaving && !m.LacksFinalizer()
}

// initialCluster returns etcd's member list as the value of --initial-cluster.
func initialCluster(v *view.View) string {
	var peers []string
	add := func(name string, peer observed.Peer) {
		for url := range strings.SplitSeq(peer.URL, ",") {
			peers = append(peers, name+"="+url)
		}
	}
	for _, m := range v.Members {
		if m.Peer != nil {
			add(m.Name, *m.Peer)
		}
	}
	for _, peer := range v.UnknownMembers {
		add(observed.FormatID(peer.ID), peer)
	}
	return strings.Join(peers, ",")
}
