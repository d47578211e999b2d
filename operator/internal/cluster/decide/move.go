package decide

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

func (d *decider) policies() v1alpha1.Storage {
	if d.Cluster.Spec.Storage == nil {
		return v1alpha1.Storage{}
	}
	return *d.Cluster.Spec.Storage
}

// mayReplace is false during a deletion, when only the deletion's own policy can give up a claim.
func (d *decider) mayReplace() bool {
	return d.policies().ChangePolicy == v1alpha1.ChangeReplace && d.Cluster.DeletionTimestamp == nil
}

// oldClaim says whether the member's claim was made before the last move was accepted.
func (d *decider) oldClaim(m *member) bool {
	return m.claim != nil && render.LayoutOf(m.claim) < d.record.Applied.Layout
}

// misplaced says whether the member is on the storage from before the last move.
func (d *decider) misplaced(m *member) bool {
	if m.pod != nil && !d.spared(m) && render.LayoutOf(m.pod) != d.record.Applied.Layout {
		return true
	}
	return d.oldClaim(m) && d.record.Applied.Storage.Mode() == v1alpha1.StorageClaims
}

// dueToMove says whether the member must give up its data and join again: for other storage, with consent, or
// because its data would not survive a restart that is due.
func (d *decider) dueToMove(m *member) bool {
	if d.misplaced(m) {
		return d.mayReplace()
	}
	return d.outdated(m) && render.Temporary(m.pod)
}

// move removes the next member that must give up its data; vacate and join then bring it back.
func (d *decider) move() bool {
	due := d.where(func(m *member) bool { return m.ordinal < d.record.Size && m.peer != nil && d.dueToMove(m) })
	if len(due) == 0 {
		if m := d.first(func(m *member) bool { return m.ordinal < d.record.Size && d.misplaced(m) }); m != nil {
			d.held.offer(reasonStorageRefused, "A move is half done, and %s is still on the old storage: set storage.changePolicy to Replace", m.name)
		}
		return false
	}
	m, reason := d.nextInWalk(due), reasonRollingOut
	if d.misplaced(m) {
		reason = reasonMoving
		// From the lowest ordinal up, the StatefulSet makes each new pod itself. See keepPodsAboveUnmoved.
		if m.serving {
			m = due[0]
		}
	}
	d.working.offer(reason, "Replacing members one at a time; %s is next%s", m.name, d.obstacle(d.where(d.votes)))
	if d.voters() >= 3 && d.othersSteady(m) && d.setIsCurrent() {
		d.remove(m, "it is to join again on a new volume")
	}
	return true
}

// vacate clears away the pod and the claim of a removed member, while the others hold all the data.
func (d *decider) vacate() bool {
	for _, m := range d.members[:d.target()] {
		if m.peer != nil || m.nodeAway {
			continue
		}
		holdsClaim := d.mountsOwnClaim(m) && m.claim.DeletionTimestamp != nil && m.pod.Spec.NodeName != ""
		if !d.dueToMove(m) && !holdsClaim {
			continue
		}
		d.working.offer(reasonMoving, "Giving %s a new volume%s", m.name, d.obstacle(d.where(d.votes)))
		if !d.othersSteady(m) || !d.setIsCurrent() {
			return true
		}
		var actions []action.Action
		if d.oldClaim(m) && d.mayReplace() && m.claim.DeletionTimestamp == nil {
			actions = append(actions, action.Delete{Object: m.claim})
		}
		if m.present() && (len(actions) > 0 || m.pod.Spec.NodeName != "") {
			actions = append(actions, action.Delete{Object: m.pod, AnyVersion: true})
		}
		if len(actions) > 0 {
			d.announce(notef("VolumeReplaced", "Gave up the old volume of %s", m.name), actions...)
		}
		return true
	}
	return false
}

// keepPodsAboveUnmoved does the work of the StatefulSet's controller where that has stopped. Once a set has gained a
// claim template, its controller fails to update the first pod that lacks the claim, and looks at none above it.
func (d *decider) keepPodsAboveUnmoved() {
	if !d.setIsCurrent() || len(d.StatefulSet.Spec.VolumeClaimTemplates) == 0 {
		return
	}
	replicas := d.replicas()
	unmoved := slices.IndexFunc(d.members[:replicas], func(m *member) bool {
		return m.present() && render.MountedClaim(m.pod) != d.names.Claim(m.ordinal)
	})
	if unmoved < 0 {
		return
	}
	for _, m := range d.members[unmoved+1 : render.MaxMembers] {
		switch {
		case m.present() && (m.ordinal >= replicas || m.pod.Status.Phase == corev1.PodFailed || m.pod.Status.Phase == corev1.PodSucceeded):
			d.do(action.Delete{Object: m.pod})
		case m.pod != nil || m.ordinal >= replicas:
		case d.Claims[d.names.Claim(m.ordinal)] == nil:
			d.do(action.Create{Object: d.names.ClaimOfSet(d.StatefulSet, m.ordinal)})
		case m.claim != nil && m.claim.DeletionTimestamp == nil:
			d.do(action.Create{Object: d.names.PodOfSet(d.StatefulSet, m.ordinal)})
		}
	}
}

// releaseClaims deletes the claims that no member uses, where a policy says so or nothing was ever stored in them.
func (d *decider) releaseClaims() {
	if !d.setIsCurrent() {
		return
	}
	whole := d.record.Size > 0 && d.othersSteady(nil) && !slices.ContainsFunc(d.members[:d.target()], func(m *member) bool { return !m.serving })
	for _, m := range d.members {
		if m.claim == nil {
			continue
		}
		// One that bound while the spec was being corrected is given up once it is known to be blank.
		if d.oldClaim(m) && !d.founded() && d.mountsOwnClaim(m) && m.report.State == protocol.Blank {
			d.do(action.Delete{Object: m.claim}, action.Delete{Object: m.pod, AnyVersion: true})
			continue
		}
		if m.claim.DeletionTimestamp != nil {
			continue
		}
		departed := m.ordinal >= d.replicas() && m.pod == nil
		leftBehind := d.oldClaim(m) && d.mayReplace() && (departed || m.serving && !d.mountsOwnClaim(m))
		if d.oldClaim(m) && d.untouched() || whole && (leftBehind || departed && d.policies().WhenScaled == v1alpha1.ScaleDelete) {
			d.announce(notef("ClaimDeleted", "Deleted claim %s, which no member uses", m.claim.Name), action.Delete{Object: m.claim})
		}
	}
}
