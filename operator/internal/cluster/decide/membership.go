package decide

import (
	"cmp"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// waitForMembership says why nothing can be changed while etcd's member list cannot be read.
func (d *decider) waitForMembership() {
	denied := d.first(func(m *member) bool { return m.probe.Denied != "" })
	due := d.Cluster.Annotations[protocol.AnnotationReplace] != "" || d.any(func(m *member) bool {
		return d.votes(m) != (m.ordinal < d.target()) || d.lost(m) || d.outdated(m) || d.dueToMove(m)
	})
	if denied != nil && (due || d.migration != nil) {
		d.needCredentials(denied.probe.Denied)
	}
}

func (d *decider) needCredentials(cause string) {
	d.held.offer(reasonCredentials, "etcd's authentication is on, and the operator was refused (%s): put the username and password of a user with the root role in a Secret, and name it in spec.credentialsSecretName", cause)
}

// setAsideOldData clears the volume of a pod that is to join. Storage that is not ours may be another cluster's home.
func (d *decider) setAsideOldData() {
	for _, m := range d.members[:d.target()] {
		state := m.report.State
		old := state == protocol.Data || state == protocol.Damaged || state == protocol.Foreign && d.mountsOwnClaim(m)
		if old && d.plan.Token != "" && m.peer == nil && !d.dueToMove(m) && !d.replacing(m) {
			d.plan.SetAside[m.name] = m.report.Volume
			if d.stored.SetAside[m.name] != m.report.Volume {
				d.announce(notef("DataSetAside", "Moving what the volume of %s holds to its folder set-aside/", m.name))
			}
		}
	}
}

// removeLost comes before any addition, which etcd refuses while a member is down.
func (d *decider) removeLost() bool {
	for _, m := range d.members {
		switch {
		case m.peer == nil || m.serving:
		case d.lost(m):
			d.working.offer(reasonRepairing, "Replacing member %s: %s", m.name, d.explain(m).message)
			return d.remove(m, "its data is lost")
		case d.surplus(m):
			d.working.offer(reasonScalingDown, "Removing member %s", m.name)
			return d.remove(m, "the cluster is smaller now")
		case m.peer.Learner && d.stuck(m):
			d.working.offer(reasonRepairing, "Removing learner %s, which keeps others from joining", m.name)
			return d.remove(m, "it did not catch up")
		}
	}
	return false
}

// stuck is a learner that has had its time, while another pod waits for the one learner's place.
func (d *decider) stuck(m *member) bool {
	grant := d.plan.Assignments[m.name].Authorization
	hopeful := m.probe.Running || grant != nil && d.Now.Sub(grant.Since) < d.StallTimeout || !d.seated(m) && d.canJoin(m)
	return !hopeful && d.any(func(other *member) bool { return other.peer == nil && d.canJoin(other) })
}

// removable says whether the members that stay would have a quorum.
func (d *decider) removable(m *member) bool {
	return m.peer.Learner || d.voters() > 1 && d.servingBesides(m) >= majority(d.voters()-1)
}

// remove takes a member out if that is safe, after it has handed over the lead. It is always true, for the caller to
// return.
func (d *decider) remove(m *member, because string) bool {
	via := d.first(func(other *member) bool { return other != m && other.serving && other.probe.Status != nil })
	if via != nil && d.removable(m) && !d.handOver(m) {
		d.announce(notef("MemberRemoved", "Removed member %s (%s): %s", m.name, hex(m.peer.ID), because),
			action.RemoveMember{Via: action.Via(via.name), Member: m.name, ID: m.peer.ID})
	}
	return true
}

// handOver moves the lead away from a member, to one that is likely to stay. It is false if there is nothing to do.
func (d *decider) handOver(m *member) bool {
	heirs := d.where(func(other *member) bool { return other != m && other.writes() })
	if !m.serving || m.probe.Status == nil || !d.leads(m) || len(heirs) == 0 {
		return false
	}
	heir := heirs[len(heirs)-1]
	if i := slices.IndexFunc(heirs, func(h *member) bool { return h.ordinal < d.record.Size && !d.outdated(h) && !d.misplaced(h) }); i >= 0 {
		heir = heirs[i]
	}
	d.do(action.MoveLeader{Via: action.Via(m.name), Member: heir.name, ID: heir.peer.ID})
	return true
}

// promote sees the one learner through: it grants it a volume, and later its vote.
func (d *decider) promote() bool {
	m := d.first(func(m *member) bool { return m.peer != nil && m.peer.Learner })
	if m == nil {
		return false
	}
	d.working.offer(reasonJoining, "Member %s is catching up as a learner%s", m.name, d.obstacle([]*member{m}))
	switch {
	case d.dueToMove(m) && !m.probe.Healthy:
		d.remove(m, "its volume is to be replaced")
	case !d.seated(m) && d.canJoin(m):
		d.plan.Assignments[m.name] = protocol.Assignment{
			Volume: m.report.Volume, ID: hex(m.peer.ID), Learner: true,
			Authorization: &protocol.Authorization{Kind: protocol.Join, InitialCluster: d.initialCluster(), Since: d.Now.UTC()},
		}
	case !d.seated(m) && m.report.State.Known() && m.report.State != protocol.Blank:
		d.remove(m, "its volume is not blank")
	case m.present() && m.probe.Healthy:
		// A follower would forward the request without the identity in the operator's certificate.
		via := cmp.Or(d.first(func(other *member) bool { return other.serving && d.leads(other) }), d.via)
		d.announce(notef("MemberPromoted", "Member %s (%s) has caught up, and votes", m.name, hex(m.peer.ID)),
			action.Promote{Via: action.Via(via.name), Member: m.name, ID: m.peer.ID})
	}
	return true
}

func (d *decider) initialCluster() string {
	var peers []string
	add := func(name string, peer Peer) {
		for url := range strings.SplitSeq(peer.URL, ",") {
			peers = append(peers, name+"="+url)
		}
	}
	for _, m := range d.where(func(m *member) bool { return m.peer != nil }) {
		add(m.name, *m.peer)
	}
	for _, peer := range d.strangers {
		add(hex(peer.ID), peer)
	}
	return strings.Join(peers, ",")
}

func (d *decider) canJoin(m *member) bool {
	leaving := d.outdated(m) || d.dueToMove(m) || d.replacing(m) || m.claim != nil && m.claim.DeletionTimestamp != nil
	return m.ordinal < d.target() && m.report.State == protocol.Blank && d.plan.Token != "" && !leaving && !m.unguarded()
}

// join adds a learner only once its blank volume is there, so that a pod that cannot start costs nothing.
func (d *decider) join() bool {
	waiting := d.where(func(m *member) bool { return m.ordinal < d.target() && m.peer == nil })
	if len(waiting) == 0 {
		return false
	}
	i := slices.IndexFunc(waiting, d.canJoin)
	if i < 0 {
		d.working.offer(reasonJoining, "Member %s is to join%s", waiting[0].name, d.obstacle(waiting))
		return true
	}
	m := waiting[i]
	d.working.offer(reasonJoining, "Adding member %s, once all voters have been connected for 5 seconds%s", m.name, d.obstacle(d.where(d.votes)))
	d.announce(notef("LearnerAdded", "Added %s as a learner", m.name), action.AddLearner{Via: action.Via(d.via.name), Member: m.name, PeerURL: d.peerURL(m)})
	return true
}

func (d *decider) scaleDown() bool {
	leaving := d.where(func(m *member) bool { return m.peer != nil && d.surplus(m) })
	if len(leaving) == 0 {
		return false
	}
	m := leaving[len(leaving)-1]
	d.working.offer(reasonScalingDown, "Removing member %s%s", m.name, d.obstacle(d.members[:d.target()]))
	if d.othersSteady(m) {
		d.remove(m, "the cluster is smaller now")
	}
	return true
}

// othersSteady says whether every other voter serves, and is ready in the eyes of Services and of the budget too.
// A linearizable read has shown that each has caught up. A write must commit through each too, unless its own restart
// is due, which may be the cure.
func (d *decider) othersSteady(m *member) bool {
	return d.known() && len(d.strangers) == 0 && !d.any(func(other *member) bool {
		return other != m && other.peer != nil && (!other.serving || !other.podReady() || !other.writes() && !d.outdated(other))
	})
}
