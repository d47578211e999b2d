package decide

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// tearingDown is true once a deletion has begun to stop the members.
func (d *decider) tearingDown() bool {
	return d.Cluster.DeletionTimestamp != nil && d.StatefulSet == nil
}

func (d *decider) quorumLost() note {
	// A ready pod has shown its kubelet a quorum, even if the operator cannot reach it.
	if d.plan.Token == "" || d.record.Size == 0 || d.tearingDown() || d.quorate() || d.any((*member).podReady) {
		return note{}
	}
	voters, lost := d.where(d.votes), d.where(func(m *member) bool { return d.votes(m) && d.lost(m) })
	if d.record.Adopting && d.record.ClusterID == "" {
		// No member list has been seen, so every pod stands for a voter.
		voters = d.members[:d.replicas()]
		lost = d.where(func(m *member) bool { return m.report.State.Known() && m.report.State != protocol.Data })
	}
	recover := "run `kubectl holdfast recover " + d.names.Name + "`"
	temporary := d.record.Applied.Storage.Mode() == v1alpha1.StorageTemporary
	switch {
	case len(lost) > 0 && (len(lost) == len(voters) || temporary && len(voters)-len(lost) < majority(len(voters))):
		return notef(reasonDataLost, "The data is lost: the volumes of %s no longer hold it. Restore the volumes, or delete the EtcdCluster and its members' claims, and create it again, %s", list(lost), d.wayBack())
	case len(lost) > 0 && len(voters)-len(lost) < majority(len(voters)):
		return notef(reasonDataLost, "The data of %s is lost, which leaves no majority. Restore those volumes, or %s to rebuild from what is left", list(lost), recover)
	case d.record.ClusterID == "":
		return note{}
	}
	return notef(reasonMembersDown, "No majority of the %d voters is in touch. Bring the members back or, if they are gone for good, %s%s", len(voters), recover, d.obstacle(voters))
}

// wayBack names the newest backup, for a cluster that has lost all of its data.
func (d *decider) wayBack() string {
	finished := d.finishedBackups()
	if i := slices.IndexFunc(finished, complete); i >= 0 {
		return "with spec.restore.backupName set to " + finished[i].Name + ", the newest backup"
	}
	return "empty or with a snapshot in spec.restore"
}

func (d *decider) degraded() note {
	if d.trouble.set() {
		return d.trouble
	}
	if len(d.strangers) > 0 {
		peer := d.strangers[0]
		return notef(reasonUnknownMember, "etcd has a member %s at %s that is no pod of this cluster, and restarts wait for it: run `kubectl holdfast etcdctl %[3]s -- member remove %[1]s`", hex(peer.ID), peer.URL, d.names.Name)
	}
	if d.tearingDown() {
		return note{}
	}
	var minor note
	changing, starting := d.plannedChange() != "", d.firstStart()
	for _, m := range d.members[:d.replicas()] {
		why := d.explain(m)
		young := d.record.ClusterID == "" || !d.votes(m) || changing || starting
		switch {
		case !why.set():
		case young && (why.reason == reasonNotServing && m.probe.Running || why.reason == reasonCannotWrite && !m.probe.WriteRefused):
		case why.reason == reasonUnreachable && (changing || starting && d.Now.Sub(m.readyChanged()) < d.StallTimeout):
		case young && (why.reason == reasonClaimPending || why.reason == reasonNotServing) && d.Now.Sub(m.pod.CreationTimestamp.Time) < d.StallTimeout:
		case !slices.Contains(routine, why.reason) && why.reason != reasonNotServing:
			return why
		case !young || why.reason == reasonNotServing:
			minor = cmp.Or(minor, why)
		}
	}
	return minor
}

// planned are the reasons of work that takes one member after another out of service.
var planned = []string{reasonRollingOut, reasonJoining, reasonMoving, reasonResizing, reasonEncrypting, reasonRotating, reasonDefragmenting, reasonOutage}

// restartPatiences makes ten minutes by default, which is also what Kubernetes gives a Deployment to make progress.
const restartPatiences = 5

// plannedChange is the reason of the work for which one member is out of service, while that is on time. Nothing is due
// any more once the last member has been stopped, so it goes by what status has said.
func (d *decider) plannedChange() string {
	conditions := d.Cluster.Status.Conditions
	was, ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionProgressing), meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if was == nil || ready == nil || !slices.Contains(planned, was.Reason) {
		return ""
	}
	late := ready.Status == metav1.ConditionFalse && d.Now.Sub(ready.LastTransitionTime.Time) > restartPatiences*d.StallTimeout
	if late || len(d.where(func(m *member) bool { return d.votes(m) && !d.ready(m) })) > 1 {
		return ""
	}
	return was.Reason
}

// firstStart is true for a new cluster that is on time, and has been neither ready nor degraded.
func (d *decider) firstStart() bool {
	conditions := d.Cluster.Status.Conditions
	ready, degraded := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady), meta.FindStatusCondition(conditions, v1alpha1.ConditionDegraded)
	return ready != nil && degraded != nil && ready.Status == metav1.ConditionFalse && degraded.Status == metav1.ConditionFalse &&
		ready.LastTransitionTime.Equal(&degraded.LastTransitionTime) && d.Now.Sub(ready.LastTransitionTime.Time) <= restartPatiences*d.StallTimeout
}

func (d *decider) unready(quorumLost note) note {
	size := d.wantedSize()
	switch {
	case d.record.Version == 0:
		return cmp.Or(d.held, d.working, notef(reasonDeleting, "The cluster is being deleted"))
	case d.stoppedForBackups() && d.held.set():
		return d.held
	case d.record.Size == 0:
		return notef(reasonPaused, "The cluster is paused, and keeps its volumes: raise size to wake it")
	case quorumLost.set():
		return quorumLost
	case d.trouble.set():
		return d.trouble
	case size == 0:
		size = d.record.Size
	}
	waiting := d.where(func(m *member) bool { return m.ordinal < size && !d.ready(m) })
	if len(waiting) == 0 {
		return note{}
	}
	if d.held.set() && d.record.ClusterID == "" {
		return d.held
	}
	return notef(reasonWaiting, "Not serving: %s%s", list(waiting), d.obstacle(waiting))
}

func (d *decider) progress(unready note) (n note, progressing bool) {
	switch {
	case d.outage.set():
		return d.outage, true
	case d.held.set():
		return d.held, false
	case d.deletionBlocked.set():
		return d.deletionBlocked, false
	case d.record.Size == 0 && len(d.Pods) > 0 && d.Cluster.DeletionTimestamp == nil:
		return notef(reasonPausing, "Stopping the members"), true
	case d.working.set():
		return d.working, true
	case d.record.Size == 0:
		return notef(reasonReconciled, "The cluster is paused"), false
	case len(d.Pods) > d.replicas():
		return notef(reasonScalingDown, "Waiting for the pods of removed members to go"), true
	case unready.set():
		return notef(cmp.Or(d.plannedChange(), reasonWaiting), "%s", unready.message), true
	case d.any(d.awaitsChange):
		return notef(cmp.Or(d.plannedChange(), reasonWaiting), "Waiting for etcd to answer"), true
	}
	return notef(reasonReconciled, "The cluster matches its spec"), false
}

// awaitsChange says whether something is due for a member that takes etcd's member list to do.
func (d *decider) awaitsChange(m *member) bool {
	wanted := m.ordinal < d.target()
	return d.outdated(m) || d.seated(m) != wanted || wanted && d.misplaced(m) || d.replacing(m) || d.awaitsNewClaim(m)
}

func list(members []*member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.name)
	}
	return strings.Join(names, ", ")
}
