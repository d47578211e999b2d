package decide

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// member is all that is known about one ordinal. Decisions and status both use this one classification.
type member struct {
	ordinal int
	name    string
	pod     *corev1.Pod
	// claim is set only if the claim is the cluster's own.
	claim *corev1.PersistentVolumeClaim
	probe Probe
	// report is the agent's, or the zero value.
	report protocol.Report
	// peer is the member's entry in etcd's list, if that list is known and has one.
	peer *Peer
	// serving is true for a voter that answered a linearizable read, and is not being stopped.
	serving bool
	// nodeAway is true if the pod's node is gone or not ready.
	nodeAway bool
}

// roster is the members, and etcd's view of them.
type roster struct {
	members []*member
	// via is a serving member that gave the member list. It is nil without quorum, or if etcd wants credentials.
	via *member
	// strangers are entries of the list that match no pod's name.
	strangers []Peer
}

func (d *decider) classify() {
	formers := d.formerNames()
	for ordinal := range render.MaxMembers + len(formers) {
		m := &member{ordinal: ordinal, name: d.names.Pod(ordinal)}
		if m.former() {
			m.name = formers[ordinal-render.MaxMembers]
		} else if claim := d.Claims[d.names.Claim(ordinal)]; claim != nil && d.names.Owns(claim) {
			m.claim = claim
		}
		if m.pod = d.Pods[m.name]; m.pod != nil {
			m.nodeAway = m.pod.Spec.NodeName != "" && !nodeReady(d.Nodes[m.pod.Spec.NodeName])
			d.takeProbe(m, d.Probes[m.pod.UID])
		}
		if d.via == nil && m.present() && m.probe.Healthy && m.probe.Peers != nil && d.trusted(m) {
			d.via = m
		}
		d.members = append(d.members, m)
	}
	if d.via != nil {
		for _, peer := range d.via.probe.Peers {
			if i := slices.IndexFunc(d.members, func(m *member) bool { return d.isAt(m, peer) }); i >= 0 {
				d.members[i].peer = &peer
			} else {
				d.strangers = append(d.strangers, peer)
			}
		}
	}
	for _, m := range d.members {
		itself := m.peer == nil || m.probe.Status == nil || m.probe.Status.ID == m.peer.ID
		m.serving = d.votes(m) && m.present() && m.probe.Healthy && itself
	}
	d.withdrawing = d.canWithdraw()
}

// trusted says whether a member's list is that of the plan's history. Members that were cut off during a recovery can
// come back with a quorum of their own, and the same cluster ID. So can one that was rolled back to when it was alone:
// the plan follows each removal, so a true list lacks at most one of its members.
func (d *decider) trusted(m *member) bool {
	seat, seated := d.plan.Assignments[m.name]
	lacking := 0
	for _, other := range d.plan.Assignments {
		if other.ID != "" && !slices.ContainsFunc(m.probe.Peers, func(peer Peer) bool { return hex(peer.ID) == other.ID }) {
			lacking++
		}
	}
	return d.record.Adopting || len(d.plan.Assignments) == 0 || seated && lacking <= 1 && (seat.ID == "" || seat.ID == hex(m.probe.Status.ID))
}

// takeProbe drops answers from someone else, who has been given the address that the pod's status still shows.
func (d *decider) takeProbe(m *member, p Probe) {
	if p.Report != nil && (p.Report.Cluster != d.names.String() || p.Report.Member != m.name) {
		return
	}
	if p.Status != nil && d.record.ClusterID != "" && hex(p.Status.ClusterID) != d.record.ClusterID {
		return
	}
	if p.Peers != nil && !slices.ContainsFunc(p.Peers, func(peer Peer) bool { return d.isAt(m, peer) }) {
		return
	}
	m.probe = p
	if p.Report != nil && m.present() {
		m.report = *p.Report
	}
}

// peerURL is for a member that is yet to start.
func (d *decider) peerURL(m *member) string {
	if m.former() {
		return d.migration.Peers[m.name]
	}
	return d.names.PeerURL(d.record.Applied.Process.Scheme(), m.name, d.record.Applied.Domain)
}

// isAt says whether an entry of the member list has this member's address, under either scheme.
func (d *decider) isAt(m *member, peer Peer) bool {
	if m.former() {
		return peer.URL == d.peerURL(m)
	}
	return slices.ContainsFunc(strings.Split(peer.URL, ","), func(url string) bool {
		scheme, _, _ := strings.Cut(url, ":")
		return url == d.names.PeerURL(scheme, m.name, d.record.Applied.Domain)
	})
}

// known says whether etcd's member list was read.
func (r roster) known() bool { return r.via != nil }

// quorate says whether any member has shown that there is a quorum.
func (r roster) quorate() bool { return r.any(func(m *member) bool { return m.probe.Healthy }) }

func (r roster) any(is func(*member) bool) bool { return slices.ContainsFunc(r.members, is) }

func (r roster) first(is func(*member) bool) *member {
	if i := slices.IndexFunc(r.members, is); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r roster) where(is func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool { return !is(m) })
}

func (r roster) leads(m *member) bool {
	return m.peer != nil && r.via.probe.Status.Leader == m.peer.ID
}

// votes goes by etcd's list if it is known, and else by the plan.
func (d *decider) votes(m *member) bool {
	if d.known() {
		return m.peer != nil && !m.peer.Learner
	}
	seat, ok := d.plan.Assignments[m.name]
	return ok && !seat.Learner
}

func (d *decider) seated(m *member) bool {
	_, ok := d.plan.Assignments[m.name]
	return ok
}

func (d *decider) voters() int {
	n := len(d.where(d.votes))
	for _, peer := range d.strangers {
		if !peer.Learner {
			n++
		}
	}
	return n
}

func (d *decider) servingBesides(m *member) int {
	return len(d.where(func(other *member) bool { return other != m && other.serving }))
}

func majority(of int) int { return of/2 + 1 }

// writes says whether the member serves, and a write commits through it.
func (m *member) writes() bool { return m.serving && m.probe.WriteFailure == "" }

// present says whether the pod exists and is not being deleted.
func (m *member) present() bool { return m.pod != nil && m.pod.DeletionTimestamp == nil }

// podReady takes etcd's word for a former member, whose probes need a shell that etcd's later images lack.
func (m *member) podReady() bool { return m.passesProbe() || m.former() && m.serving }

func (m *member) passesProbe() bool {
	return m.present() && slices.ContainsFunc(m.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// readyChanged is when the pod last became ready, or unready.
func (m *member) readyChanged() time.Time {
	for _, c := range m.pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

func (m *member) container() corev1.ContainerStatus {
	if m.pod != nil {
		for _, c := range m.pod.Status.ContainerStatuses {
			if c.Name == render.Container {
				return c
			}
		}
	}
	return corev1.ContainerStatus{}
}

// idle says whether there is evidence that etcd is not running in the pod. Silence is none.
func (m *member) idle() bool {
	return m.present() && !m.nodeAway && !m.probe.Running && (m.report.State != "" || m.container().State.Running == nil)
}

// lastExit is the latest end of etcd's container, or nil.
func (m *member) lastExit() *corev1.ContainerStateTerminated {
	c := m.container()
	if c.State.Terminated != nil {
		return c.State.Terminated
	}
	return c.LastTerminationState.Terminated
}

// rolledBack matches the last words of a member whose log lacks entries that it once acknowledged. Its files are
// sound in themselves, so the agent cannot see it.
var rolledBack = regexp.MustCompile(`tocommit\(\d+\) is out of range|raftLog\)\.commitTo|has already been bootstrapped`)

// lost says whether there is evidence that the member's volume can never again run as that member.
func (d *decider) lost(m *member) bool {
	seat, seated := d.plan.Assignments[m.name]
	switch r := m.report; {
	case !seated:
		return false
	case m.former():
		return m.over()
	case r.State == protocol.Foreign:
		return d.mountsOwnClaim(m)
	case r.State == protocol.Data && seat.Volume == "":
		return d.plan.Token != "" && r.Token != d.plan.Token
	case r.State.Known() && r.Volume != seat.Volume:
		return true
	case r.State.Known():
		// The agent may only be waiting for a plan that has yet to reach it.
		usable := r.State == protocol.Data && (r.Token == d.plan.Token || d.recovering())
		return !usable && (seat.Authorization == nil || r.State == protocol.Damaged && r.PlanRevision == d.plan.Revision(m.name))
	}
	exit := m.lastExit()
	return m.idle() && m.report.State == "" && exit != nil && rolledBack.MatchString(exit.Message)
}

func (d *decider) mountsOwnClaim(m *member) bool {
	return m.claim != nil && m.pod != nil && render.MountedClaim(m.pod) == m.claim.Name
}

func nodeReady(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func hex(id uint64) string { return strconv.FormatUint(id, 16) }
