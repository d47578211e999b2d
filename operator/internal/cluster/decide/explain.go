package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// ready is reached once a write commits. It rides out an election for as long as the kubelet's readiness probe does.
func (d *decider) ready(m *member) bool {
	if !d.votes(m) || !m.podReady() || m.report.State != "" || m.probe.WriteRefused {
		return false
	}
	for _, old := range d.Cluster.Status.Members {
		if old.Name == m.name && old.Ready && m.probe.Running {
			return true
		}
	}
	return m.writes()
}

// routine are the reasons of a member that is on its way, and needs nobody's help.
var routine = []string{reasonStarting, reasonStopping, reasonPodMissing, reasonJoining}

const rebuilt = "It is set aside and rebuilt if a majority of the voters serves"

// obstacle ends a message with the trouble of the first of the members that has any.
func (d *decider) obstacle(among []*member) string {
	for _, m := range among {
		if why := d.explain(m); why.set() && !slices.Contains(routine, why.reason) {
			return ". " + why.message
		}
	}
	return ""
}

// explain says what is wrong with a member and what to do, or nothing if all is well.
func (d *decider) explain(m *member) note {
	replace := fmt.Sprintf("`kubectl holdfast replace %s`", m.name)
	switch {
	case m.claim != nil && m.claim.Status.Phase == corev1.ClaimLost && !d.awaitsNewClaim(m):
		return notef(reasonClaimLost, "Claim %s has lost its volume %s: restore the volume, or run %s", m.claim.Name, m.claim.Spec.VolumeName, replace)
	case d.Cluster.DeletionTimestamp == nil && m.present() && d.seated(m) && d.mountsOwnClaim(m) && m.claim.DeletionTimestamp != nil && !d.awaitsNewClaim(m):
		first := ""
		if d.voters() == 1 {
			first = "raise size, and once another member votes, "
		}
		return notef(reasonClaimTerminating, "Claim %s has been deleted, and its data goes when pod %s next stops: %srun %s to give the member a new claim in good order", m.claim.Name, m.name, first, replace)
	case d.ready(m):
		return note{}
	case m.over():
		return notef(reasonPodMissing, "The pod of old member %s has ended, and nothing starts it again", m.name)
	case m.pod == nil:
		// A StatefulSet also complains while it waits for an old claim to go.
		if d.StatefulSet != nil && d.Warnings[d.StatefulSet.UID] != "" && !strings.HasSuffix(d.Warnings[d.StatefulSet.UID], "is being deleted") {
			return notef(reasonPodRefused, "Pod %s was not created: %s", m.name, kube.Truncate(d.Warnings[d.StatefulSet.UID]))
		}
		return notef(reasonPodMissing, "Pod %s does not exist yet", m.name)
	case m.nodeAway:
		return notef(reasonNodeAway, "Node %s of pod %s is away, and its volume is kept for it: bring the node back or, if it is gone for good, run %s", m.pod.Spec.NodeName, m.name, replace)
	case !m.present():
		return notef(reasonStopping, "Pod %s is stopping", m.name)
	case d.wasLeftOut(m) && m.pod.Spec.NodeName != "" && (d.dueToMove(m) || d.replacing(m) || d.surplus(m)):
		// etcd exits with an error when it is removed.
		return notef(reasonStopping, "Member %s has left the cluster, and its pod is to go", m.name)
	case m.report.State != "":
		return d.explainReport(m)
	case m.probe.Status != nil && m.probe.Status.Corrupt:
		return notef(reasonCorrupt, "Member %s runs under etcd's alarm CORRUPT", m.name)
	case m.probe.Healthy && !d.votes(m):
		return notef(reasonJoining, "Member %s is a learner", m.name)
	case m.probe.WriteRefused:
		return notef(reasonCannotWrite, "Member %s refuses writes (%s): take back the last change to etcdOptions", m.name, kube.Truncate(m.probe.WriteFailure))
	case m.probe.WriteFailure != "" && m.podReady() && d.Now.Sub(m.readyChanged()) > d.StallTimeout:
		revert := ""
		if len(d.record.Applied.Process.Options) > 0 {
			revert = "take back the last change to etcdOptions, or "
		}
		return notef(reasonCannotWrite, "No write commits through member %s in time: %ssee that the operator can reach port %d, and that the member's disk keeps up", m.name, revert, render.ClientPort)
	case m.probe.Healthy:
		return notef(reasonStarting, "Pod %s is not ready yet", m.name)
	}
	return d.explainPod(m)
}

// wasLeftOut says whether the pod holds no member. It goes by the plan when one probe has missed etcd's member list.
func (d *decider) wasLeftOut(m *member) bool {
	if d.known() {
		return m.peer == nil
	}
	return d.record.ClusterID != "" && !d.record.Adopting && len(d.plan.Assignments) > 0 && !d.seated(m)
}

func (d *decider) explainReport(m *member) note {
	r := m.report
	next := rebuilt
	switch r.State {
	case protocol.Locked:
		return notef(reasonVolumeLocked, "The volume of %s is locked (%s): stop whatever else uses it, or wait for the file server to drop the lock. The member tries again by itself", m.name, r.Detail)
	case protocol.Denied:
		return notef(reasonVolumeDenied, "Pod %s may not write to its directory (%s): give the directory to that user, or set podTemplate.spec.securityContext to a user that may write there", m.name, r.Detail)
	case protocol.Full:
		return notef(reasonVolumeFull, "The volume of %s is full (%s): raise storage.volumeSize, or free space on it", m.name, r.Detail)
	case protocol.Failing:
		return notef(reasonVolumeFailing, "The agent of %s cannot go on (%s): mend the cause, and it tries again by itself", m.name, r.Detail)
	case protocol.Foreign:
		if !d.mountsOwnClaim(m) || !d.founded() {
			next = "It is left alone: give this cluster other storage, or move that data away"
		}
		return notef(reasonVolumeForeign, "The volume of %s holds %s. %s", m.name, r.Detail, next)
	case protocol.Damaged:
		if d.lost(m) || !d.seated(m) {
			return notef(reasonVolumeDamaged, "The data of %s is damaged (%s). %s", m.name, kube.Truncate(r.Detail), next)
		}
	case protocol.Blank:
		if d.lost(m) {
			return notef(reasonVolumeBlank, "The volume of %s is blank, so that member's data is lost. It is rebuilt if a majority of the voters serves", m.name)
		}
	case protocol.Data:
		if d.lost(m) || !d.seated(m) && d.founded() {
			return notef(reasonVolumeOld, "The volume of %s holds data from an earlier membership. %s", m.name, next)
		}
	}
	return notef(reasonStarting, "Pod %s waits to start etcd", m.name)
}

func (d *decider) explainPod(m *member) note {
	if claim := d.Claims[render.MountedClaim(m.pod)]; claim != nil && claim.Status.Phase == corev1.ClaimPending {
		if why := cmp.Or(d.Warnings[claim.UID], kube.Unschedulable(m.pod)); why != "" {
			return notef(reasonClaimPending, "Claim %s is Pending (%s): see that class %q can provide a volume. Work goes on when it binds", claim.Name, kube.Truncate(why), classOf(claim))
		}
		return notef(reasonClaimPending, "Claim %s is Pending: waiting for class %q to provide a volume", claim.Name, classOf(claim))
	}
	if why := kube.Unschedulable(m.pod); why != "" {
		return d.explainUnscheduled(m, why)
	}
	for _, c := range slices.Concat(m.pod.Status.InitContainerStatuses, m.pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && strings.Contains(w.Reason, "Image") {
			return notef(reasonImage, "Pod %s cannot get image %s: check version, imageRepository and the pull secrets", m.name, c.Image)
		}
		exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		if exit != nil && exit.ExitCode != 0 && !c.Ready && !m.probe.Running {
			return d.explainExit(m, c.Name, exit)
		}
	}
	switch {
	case m.probe.Running:
		return notef(reasonNotServing, "Member %s runs, and is not in touch with a quorum: see that it can reach the others on port %d", m.name, render.PeerPort)
	case m.podReady():
		return notef(reasonUnreachable, "Pod %s does not answer the operator: see that network policies let it reach ports %d and %d", m.name, render.ClientPort, render.ProbePort)
	case d.Warnings[m.pod.UID] != "" && m.pod.Status.Phase == corev1.PodPending && m.pod.Spec.NodeName != "":
		return notef(reasonNotServing, "Pod %s has not started: %s", m.name, kube.Truncate(d.Warnings[m.pod.UID]))
	}
	return notef(reasonStarting, "Pod %s is starting", m.name)
}

// explainUnscheduled first looks at the nodes that the member's volume ties it to.
func (d *decider) explainUnscheduled(m *member, why string) note {
	var nodes []corev1.Node
	var tied bool
	if d.mountsOwnClaim(m) {
		nodes, tied = d.VolumeNodes[m.claim.Spec.VolumeName]
	}
	up := slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool { return !nodeReady(&node) })
	switch {
	case d.known() && m.peer == nil && render.MountedClaim(m.pod) == d.names.Claim(m.ordinal) && (m.claim == nil || m.claim.DeletionTimestamp != nil):
		return notef(reasonStarting, "Pod %s waits for its new claim", m.name)
	case !tied:
	case len(nodes) == 0:
		return notef(reasonNodeGone, "The node that had the volume of %s is gone: run `kubectl holdfast replace %[1]s`, unless a node with the same disk and labels is coming back", m.name)
	case len(up) == 0:
		return notef(reasonNodeAway, "Node %s, which has the volume of %s, is away: bring the node back or, if it is gone for good, run `kubectl holdfast replace %[2]s`", nodes[0].Name, m.name)
	case !slices.ContainsFunc(up, func(node corev1.Node) bool { return !node.Spec.Unschedulable }):
		return notef(reasonUnschedulable, "Node %s, which has the volume of %s, is cordoned: run `kubectl uncordon %[1]s` or, to move the member to another node, `kubectl holdfast replace %[2]s`", up[0].Name, m.name)
	}
	return notef(reasonUnschedulable, "No node takes pod %s (%s): make room, or change podTemplate", m.name, kube.Truncate(why))
}

func (d *decider) explainExit(m *member, container string, exit *corev1.ContainerStateTerminated) note {
	switch {
	case d.lost(m):
		return notef(reasonVolumeOld, "The volume of %s was rolled back to an older copy. %s", m.name, rebuilt)
	case strings.Contains(exit.Message, "no space left on device"):
		return notef(reasonVolumeFull, "The volume of %s is full: raise storage.volumeSize, or free space on it", m.name)
	case exit.Reason == "OOMKilled":
		return notef(reasonCrashing, "Container %s of pod %s ran out of memory: raise podTemplate.spec.resources", container, m.name)
	}
	return notef(reasonCrashing, "Container %s of pod %s exited with code %d%s: read `kubectl logs --previous %[2]s -c %[1]s`, and check etcdOptions", container, m.name, exit.ExitCode, lastWords(exit.Message))
}

// lastWords picks the line of a log's tail that is most likely to name the cause.
func lastWords(log string) string {
	for line := range strings.Lines(log) {
		for _, mark := range []string{"flag provided but not defined", "invalid value", "panic:", `"level":"fatal"`, "failed to verify flags"} {
			if strings.Contains(line, mark) {
				if _, cause, ok := strings.Cut(line, `"msg":`); ok {
					line, _, _ = strings.Cut(cause, `,"stacktrace"`)
				}
				return " (" + kube.Truncate(line) + ")"
			}
		}
	}
	return ""
}
