package view

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// Member is all that is known about one ordinal: its pod, its PVC, its probe results and its entry in etcd's member
// list. Any of them may be missing.
type Member struct {
	// View is the view that this member belongs to.
	View    *View
	Ordinal int
	// Name is the name of both the pod and the etcd member.
	Name string
	Pod  *corev1.Pod
	// Claim is the member's own PVC. It is nil if a PVC of that name is not labelled as the cluster's.
	Claim *corev1.PersistentVolumeClaim
	Probe observed.Probe
	// Report is what the agent says of the volume while etcd is not running. Otherwise it is the zero value.
	Report protocol.Report
	// Peer is the member's entry in etcd's member list. It is nil if the list is unknown or has no such entry.
	Peer *observed.Peer
	// Serving is true for a voter that answered a linearizable read, and whose pod is not being deleted.
	Serving bool
	// NodeAway is true if the pod's node is gone or not ready.
	NodeAway bool
}

// Assignment returns the entry in the plan ConfigMap that ties this member to a volume. It is the zero value if there
// is none.
func (m *Member) Assignment() protocol.Assignment { return m.View.State.Plan.Assignments[m.Name] }

// Assigned says whether the plan ConfigMap assigns a volume to this member, and so lets it run etcd.
func (m *Member) Assigned() bool {
	_, ok := m.View.State.Plan.Assignments[m.Name]
	return ok
}

// Votes says whether the member is a voter. It uses etcd's member list if that is known, and otherwise the plan
// ConfigMap.
func (m *Member) Votes() bool {
	if m.View.HasMemberList() {
		return m.Peer != nil && !m.Peer.Learner
	}
	return m.Assigned() && !m.Assignment().Learner
}

// Leads says whether the member is etcd's leader.
func (m *Member) Leads() bool { return m.Peer != nil && m.View.Source.Probe.Status.Leader == m.Peer.ID }

// Writes says whether the member serves, and a write commits through it.
func (m *Member) Writes() bool { return m.Serving && m.Probe.WriteFailure == "" }

// UnderCorruptAlarm says whether the member reports etcd's alarm CORRUPT. Every member does, whichever holds other data.
func (m *Member) UnderCorruptAlarm() bool { return m.Probe.Status != nil && m.Probe.Status.Corrupt }

// Ready is what status reports for the member. It becomes true once a write commits through the member. It then stays
// true through an election, for as long as the pod's readiness probe does.
func (m *Member) Ready() bool {
	if !m.Votes() || !m.PodReady() || m.Report.State != "" || m.Probe.WriteRefused {
		return false
	}
	wasReady := slices.ContainsFunc(m.View.Cluster.Status.Members, func(old v1alpha1.MemberStatus) bool { return old.Name == m.Name && old.Ready })
	return wasReady && m.Probe.Running || m.Writes()
}

// PeerURL returns the URL under which the member is added to etcd.
func (m *Member) PeerURL() string {
	if m.IsLegacy() {
		return m.View.Migration.Peers[m.Name]
	}
	applied := &m.View.State.Applied
	return m.View.Names.PeerURL(applied.Process.Scheme(), m.Name, applied.Domain)
}

// Lost says whether there is evidence that the member's volume can never again run as that member. A pod that does not
// respond, a bad flag and a killed process are not such evidence.
func (m *Member) Lost() bool {
	plan, assigned := &m.View.State.Plan, m.Assignment()
	switch r := m.Report; {
	case !m.Assigned():
		return false
	case m.IsLegacy():
		return m.Ended()
	case r.State == protocol.Foreign:
		return m.MountsOwnClaim()
	case r.State == protocol.Data && assigned.Volume == "":
		return plan.Token != "" && r.Token != plan.Token
	case r.State.Known() && r.Volume != assigned.Volume:
		return true
	case r.State.Known():
		// Usable data is not lost: the agent may only be waiting for the kubelet to update the mounted plan ConfigMap.
		usable := r.State == protocol.Data && (r.Token == plan.Token || m.View.Recovering())
		return !usable && (assigned.Authorization == nil || r.State == protocol.Damaged && r.PlanRevision == plan.Revision(m.Name))
	}
	exit := m.LastExit()
	return m.Idle() && m.Report.State == "" && exit != nil && observed.RolledBack(exit)
}

// Surplus says whether the member is to be removed for no fault of its own: in a scale-down, or at the end of a migration.
func (m *Member) Surplus() bool {
	v := m.View
	return m.Ordinal >= v.Target() && (!m.IsLegacy() || v.Migration.In(legacy.Finishing)) && clientsWereRedirected(v)
}

// ReplaceRequested says whether `kubectl holdfast replace` has named this very PVC or, with no PVC, this very pod.
func (m *Member) ReplaceRequested() bool {
	request := m.View.Cluster.Annotations[protocol.AnnotationReplace]
	return m.Claim != nil && request == m.Name+"/"+string(m.Claim.UID) || m.Pod != nil && request == m.Name+"/"+string(m.Pod.UID)
}

// Members is a list of members.
type Members []*Member

// Any says whether some member meets the condition.
func (all Members) Any(is func(*Member) bool) bool { return slices.ContainsFunc(all, is) }

// First returns the first member that meets the condition, or nil.
func (all Members) First(is func(*Member) bool) *Member {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}

// Where returns the members that meet the condition, in order.
func (all Members) Where(is func(*Member) bool) Members {
	return slices.DeleteFunc(slices.Clone(all), func(m *Member) bool { return !is(m) })
}

// String lists the members' names for a message.
func (all Members) String() string {
	var names []string
	for _, m := range all {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}
