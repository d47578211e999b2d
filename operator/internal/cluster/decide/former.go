package decide

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// A former member is an older operator's, in a pod whose name is none of ours. It is on the roster with an ordinal
// above every size: it counts toward quorum and the budget like any other, and a scale-down retires it.

func (m *member) former() bool { return m.ordinal >= render.MaxMembers }

// over is true for a former member that can never run again, since nothing restarts or replaces its pod.
func (m *member) over() bool {
	return m.former() && (m.pod == nil || m.pod.Status.Phase == corev1.PodFailed || m.pod.Status.Phase == corev1.PodSucceeded)
}

// formerNames leaves a recovery to our own members, whose files an agent can read.
func (d *decider) formerNames() []string {
	if d.migration == nil || d.migration.From.InPlace() {
		return nil
	}
	names := slices.Sorted(maps.Keys(d.migration.Peers))
	serves := slices.ContainsFunc(names, func(name string) bool { return d.Pods[name] != nil && d.Probes[d.Pods[name].UID].Healthy })
	if d.Cluster.Annotations[protocol.AnnotationRecover] != "" && !serves {
		return nil
	}
	return names
}

// canWithdraw says whether going back is asked for, and an old member is there to go back to.
func (d *decider) canWithdraw() bool {
	return d.goingBack() && d.any(func(m *member) bool { return m.former() && !m.over() && (m.peer != nil || !d.known()) })
}

// needsUnreadyFormers says whether clients have only the old members to go to, and no pod of those passes its probe.
func (d *decider) needsUnreadyFormers() bool {
	return !d.inPhase(legacy.Finishing) && d.any(func(m *member) bool { return m.former() && !m.over() }) &&
		!d.any(func(m *member) bool { return m.passesProbe() && (m.former() || !d.withdrawing) })
}

// surplus says whether a member is to be removed for no fault of its own.
func (d *decider) surplus(m *member) bool {
	return m.ordinal >= d.target() && (!m.former() || d.inPhase(legacy.Finishing)) && d.steered()
}

// retireFormers deletes the pods of the old members that have been removed. Their claims stay.
func (d *decider) retireFormers() {
	d.working.offer(reasonMigrating, "Retiring the old members, one at a time%s", d.obstacle(d.where(d.votes)))
	if !d.known() {
		return
	}
	for _, m := range d.members {
		if m.former() && m.peer == nil && m.present() {
			d.announce(notef("MemberRetired", "Deleted the pod of old member %s", m.name), action.Delete{Object: m.pod, AnyVersion: true})
		}
	}
	if !d.any(func(m *member) bool { return m.former() && (m.peer != nil || m.present()) }) {
		d.conclude(legacy.Finished)
	}
}

// withdraw waits for a scale-down to no member of ours. Their claims hold only what the old members have too.
func (d *decider) withdraw() {
	d.working.offer(reasonReverting, "Removing Holdfast's members, so that the old ones are alone again%s", d.obstacle(d.where(d.votes)))
	if !d.othersSteady(nil) || !d.setIsCurrent() || d.any(func(m *member) bool { return !m.former() && (m.peer != nil || m.pod != nil) }) {
		return
	}
	claims := d.where(func(m *member) bool { return m.claim != nil })
	if len(claims) == 0 || !d.inPhase(legacy.Reverting) && d.policies().DeletionPolicy != v1alpha1.DeletionDelete {
		d.conclude(legacy.Reverted)
		return
	}
	for _, m := range claims {
		if m.claim.DeletionTimestamp == nil {
			d.announce(notef("ClaimDeleted", "Deleted claim %s, which no member uses", m.claim.Name), action.Delete{Object: m.claim})
		}
	}
}
