// Package health says, in words for the user, what is wrong with a member or with the cluster's data, and what to do.
package health

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// IsRoutine reports whether a reason describes a normal, passing state of a member, such as starting, that needs no
// action from the user.
func IsRoutine(why step.Note) bool {
	return slices.Contains([]string{reason.Starting, reason.Stopping, reason.PodMissing, reason.Joining}, why.Reason)
}

// Obstacle returns a sentence to append to a status message, describing the problem of the first member that has one,
// or "".
func Obstacle(among view.Members) string {
	for _, m := range among {
		if why := Explain(m); why.IsSet() && !IsRoutine(why) {
			return ". " + why.Message
		}
	}
	return ""
}

// VotersObstacle returns a sentence that describes the problem of the first voting member that has one, or "".
func VotersObstacle(v *view.View) string { return Obstacle(v.Members.Where((*view.Member).Votes)) }

// Explain says what is wrong with a member and what to do about it. It returns the zero value if all is well.
func Explain(m *view.Member) step.Note {
	v, replace := m.View, fmt.Sprintf("`kubectl holdfast replace %s`", m.Name)
	switch {
	case m.Claim != nil && m.Claim.Status.Phase == corev1.ClaimLost && !m.AwaitsNewClaim():
		return step.Notef(reason.ClaimLost, "Claim %s has lost its volume %s: restore the volume, or run %s", m.Claim.Name, m.Claim.Spec.VolumeName, replace)
	case !v.Deleting() && m.Present() && m.Assigned() && m.MountsOwnClaim() && m.ClaimTerminating() && !m.AwaitsNewClaim():
		first := ""
		if v.Voters() == 1 {
			first = "raise size, and once another member votes, "
		}
		return step.Notef(reason.ClaimTerminating, "Claim %s has been deleted, and its data goes when pod %s next stops: %srun %s to give the member a new claim in good order", m.Claim.Name, m.Name, first, replace)
	case m.Ready():
		return step.Note{}
	case m.Ended():
		return step.Notef(reason.PodMissing, "The pod of old member %s has ended, and nothing starts it again", m.Name)
	case m.Pod == nil && v.PodRefusal() != "":
		return step.Notef(reason.PodRefused, "Pod %s was not created: %s", m.Name, kube.Truncate(v.PodRefusal()))
	case m.Pod == nil:
		return step.Notef(reason.PodMissing, "Pod %s does not exist yet", m.Name)
	case m.NodeAway:
		return step.Notef(reason.NodeAway, "Node %s of pod %s is away, and its volume is kept for it: bring the node back or, if it is gone for good, run %s", m.Pod.Spec.NodeName, m.Name, replace)
	case !m.Present():
		return step.Notef(reason.Stopping, "Pod %s is stopping", m.Name)
	case isNoMember(m) && m.Pod.Spec.NodeName != "" && (m.DueToMove() || m.ReplaceRequested() || m.Surplus()):
		// etcd exits with an error when it is removed, which is no cause for a warning.
		return step.Notef(reason.Stopping, "Member %s has left the cluster, and its pod is to go", m.Name)
	case m.Report.State != "":
		return explainReport(m)
	case m.UnderCorruptAlarm():
		return step.Notef(reason.Corrupt, "Member %s runs under etcd's alarm CORRUPT", m.Name)
	case m.Probe.Healthy && !m.Votes():
		return step.Notef(reason.Joining, "Member %s is a learner", m.Name)
	case m.Probe.WriteRefused:
		return step.Notef(reason.CannotWrite, "Member %s refuses writes (%s): take back the last change to etcdOptions", m.Name, kube.Truncate(m.Probe.WriteFailure))
	case m.Probe.WriteFailure != "" && m.PodReady() && v.Now.Sub(m.ReadyChanged()) > v.StallTimeout:
		revert := ""
		if len(v.State.Applied.Process.Options) > 0 {
			revert = "take back the last change to etcdOptions, or "
		}
		return step.Notef(reason.CannotWrite, "No write commits through member %s in time: %ssee that the operator can reach port %d, and that the member's disk keeps up", m.Name, revert, render.ClientPort)
	case m.Probe.Healthy:
		return cmp.Or(explainSidecars(m), step.Notef(reason.Starting, "Pod %s is not ready yet", m.Name))
	}
	return explainPod(m)
}

// isNoMember says whether etcd has no member for this pod. If etcd's member list could not be read, it uses the
// assignments in the plan ConfigMap.
func isNoMember(m *view.Member) bool {
	s := m.View.State
	if m.View.HasMemberList() {
		return m.Peer == nil
	}
	return s.ClusterID != "" && !s.Adopting && len(s.Plan.Assignments) > 0 && !m.Assigned()
}

const willBeRebuilt = "It is set aside and rebuilt if a majority of the voters serves"

// explainReport describes the problem of a member whose agent has not started etcd, from the agent's report.
func explainReport(m *view.Member) step.Note {
	switch r := m.Report; r.State {
	case protocol.Locked:
		return step.Notef(reason.VolumeLocked, "The volume of %s is locked (%s): stop whatever else uses it, or wait for the file server to drop the lock. The member tries again by itself", m.Name, r.Detail)
	case protocol.Denied:
		return step.Notef(reason.PermissionDenied, "Pod %s may not write to its directory (%s): give the directory to that user, or set podTemplate.spec.securityContext to a user that may write there", m.Name, r.Detail)
	case protocol.Full:
		return step.Notef(reason.VolumeFull, "The volume of %s is full (%s): raise storage.volumeSize, or free space on it", m.Name, r.Detail)
	case protocol.Failing:
		return step.Notef(reason.VolumeFailing, "The agent of %s cannot go on (%s): mend the cause, and it tries again by itself", m.Name, r.Detail)
	case protocol.Foreign:
		next := willBeRebuilt
		if !m.MountsOwnClaim() || !m.View.Founded() {
			next = "It is left alone: give this cluster other storage, or move that data away"
		}
		return step.Notef(reason.ForeignData, "The volume of %s holds %s. %s", m.Name, r.Detail, next)
	case protocol.Damaged:
		if m.Lost() || !m.Assigned() {
			return step.Notef(reason.DataDamaged, "The data of %s is damaged (%s). %s", m.Name, kube.Truncate(r.Detail), willBeRebuilt)
		}
	case protocol.Blank:
		if m.Lost() {
			return step.Notef(reason.VolumeBlank, "The volume of %s is blank, so that member's data is lost. It is rebuilt if a majority of the voters serves", m.Name)
		}
	case protocol.Data:
		if m.Lost() || !m.Assigned() && m.View.Founded() {
			return step.Notef(reason.OldData, "The volume of %s holds data from an earlier membership. %s", m.Name, willBeRebuilt)
		}
	}
	return step.Notef(reason.Starting, "Pod %s waits to start etcd", m.Name)
}
