// Package membership has the steps that add, promote, restart, replace and remove etcd's members.
package membership

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Learn updates the plan ConfigMap to match etcd's member list, which is authoritative, and withdraws each permission
// for a first start that has been used.
func Learn(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	s := v.State
	if v.HasMemberList() {
		clusterID := observed.FormatID(v.Source.Probe.Status.ClusterID)
		if s.Adopting {
			r.Announce(step.Notef("Adopted", "Took up the data of an earlier cluster of this name, with cluster ID %s", clusterID))
		}
		if s.ClusterID == "" && s.Restore != nil && s.Restore.Request != "" {
			s.Restore.Served = v.Now.UTC()
		}
		s.ClusterID, s.Adopting, s.Removing = clusterID, false, ""
		for _, m := range v.Members {
			learnAssignment(m, &r)
		}
		s.Moving = s.Moving && v.Members[:s.Size].Any(func(m *view.Member) bool { return m.OnOldStorage() || !m.Serving })
		s.DataVersion = cmp.Or(oldestVersion(v), s.DataVersion)
	}
	for _, m := range v.Members {
		if assigned := m.Assignment(); m.Assigned() && m.Probe.Healthy {
			assigned.Authorization = nil
			s.Plan.Assignments[m.Name] = assigned
		}
		// Drop the request to move the member's data aside. SetAsideOldData repeats it at each reconcile while it is
		// needed, so it lapses once it is done or quorum is lost.
		delete(s.Plan.SetAside, m.Name)
	}
	return r
}

func learnAssignment(m *view.Member, r *step.Result) {
	assignments, assigned, wasAssigned := m.View.State.Plan.Assignments, m.Assignment(), m.Assigned()
	switch {
	case m.Peer == nil:
		delete(assignments, m.Name)
		// A removed etcd exits, and its container would sit out a back-off before the agent could take over. One that has
		// not heard of its removal runs on, and may serve an old history. So its pod is restarted.
		ranEtcd := (wasAssigned || m.Probe.Running) && m.Present() && m.Report.State == ""
		if ranEtcd && !m.NodeAway && m.Ordinal < m.View.Target() && !m.LosesDataOnRestart() && !m.ReplaceRequested() {
			r.Do(action.Delete{Object: m.Pod, AnyVersion: true})
		}
		return
	case !wasAssigned && !m.Peer.Started && m.Peer.Learner:
		return // This learner was added a moment ago, and Promote assigns it a volume.
	case assigned.ID != "" && assigned.ID != observed.FormatID(m.Peer.ID):
		assigned = protocol.Assignment{}
	}
	assigned.ID, assigned.Learner = observed.FormatID(m.Peer.ID), m.Peer.Learner
	assignments[m.Name] = assigned
}

// oldestVersion returns the oldest etcd version among the voters. Once a version is stored, it returns "" unless every
// voter has responded.
func oldestVersion(v *view.View) string {
	var oldest *version.Version
	for _, m := range v.Members.Where((*view.Member).Votes) {
		if m.Probe.Status == nil {
			if v.State.DataVersion != "" {
				return ""
			}
			continue
		}
		if running, err := version.ParseGeneric(m.Probe.Status.Version); err == nil && (oldest == nil || running.LessThan(oldest)) {
			oldest = running
		}
	}
	if oldest == nil {
		return ""
	}
	return "v" + oldest.String()
}
