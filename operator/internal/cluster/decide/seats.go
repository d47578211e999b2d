package decide

import (
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// learnMembership brings the plan in line with etcd's member list, which is the truth.
func (d *decider) learnMembership() {
	if d.known() {
		if d.record.Adopting {
			d.announce(notef("Adopted", "Took up the data of an earlier cluster of this name, with cluster ID %s", hex(d.via.probe.Status.ClusterID)))
		}
		d.record.ClusterID, d.record.Adopting = hex(d.via.probe.Status.ClusterID), false
		for _, m := range d.members {
			d.learnSeat(m)
		}
		d.record.Moving = d.record.Moving && d.any(func(m *member) bool { return m.ordinal < d.record.Size && (d.misplaced(m) || !m.serving) })
		if oldest := d.oldestVersion(); oldest != "" {
			d.record.DataVersion = oldest
		}
	}
	for _, m := range d.members {
		if seat, ok := d.plan.Assignments[m.name]; ok && m.probe.Healthy {
			seat.Authorization = nil
			d.plan.Assignments[m.name] = seat
		}
		// Leave to set data aside is given again at each look, so it lapses when it has been used or quorum has gone.
		delete(d.plan.SetAside, m.name)
	}
}

func (d *decider) learnSeat(m *member) {
	seat, seated := d.plan.Assignments[m.name]
	switch {
	case m.peer == nil:
		delete(d.plan.Assignments, m.name)
		// A removed etcd exits, and would sit out a back-off before the agent could take over. One that has not heard
		// of its removal runs on, and may serve an old history.
		if (seated || m.probe.Running) && m.present() && m.report.State == "" && !m.nodeAway && m.ordinal < d.target() && !d.discards(m) && !d.replacing(m) {
			d.do(action.Delete{Object: m.pod, AnyVersion: true})
		}
		return
	case !seated && !m.peer.Started && m.peer.Learner:
		return // It was added a moment ago, and join grants it a volume.
	case seat.ID != "" && seat.ID != hex(m.peer.ID):
		seat = protocol.Assignment{}
	}
	seat.ID, seat.Learner = hex(m.peer.ID), m.peer.Learner
	d.plan.Assignments[m.name] = seat
}

// oldestVersion is empty unless every member has said what it runs, or none ever had.
func (d *decider) oldestVersion() string {
	var oldest *version.Version
	for _, m := range d.where(d.votes) {
		if m.probe.Status == nil {
			if d.record.DataVersion != "" {
				return ""
			}
			continue
		}
		if v, err := version.ParseGeneric(m.probe.Status.Version); err == nil && (oldest == nil || v.LessThan(oldest)) {
			oldest = v
		}
	}
	if oldest == nil {
		return ""
	}
	return "v" + oldest.String()
}

// target is the number of voters to work toward. Data is only ever discarded from one member of three or more.
func (d *decider) target() int {
	if d.withdrawing {
		return 0
	}
	size := d.record.Size
	if size == 0 || size >= 3 || !d.founded() {
		return size
	}
	if d.growForMove || d.any(func(m *member) bool { return m.ordinal < size && d.dueToMove(m) }) {
		return 3
	}
	return size
}

// replicas covers every member: a pod goes only after its member has been removed.
func (d *decider) replicas() int {
	n := d.target()
	if n == 0 && !d.withdrawing {
		return 0
	}
	seeking := !d.founded() || d.record.Adopting
	for _, m := range d.members[:render.MaxMembers] {
		retained := m.claim != nil && !unbound(m.claim) && m.claim.DeletionTimestamp == nil && !m.wasRemoved()
		if d.seated(m) || m.peer != nil || seeking && (retained || m.probe.Running) {
			n = max(n, m.ordinal+1)
		}
	}
	return n
}
