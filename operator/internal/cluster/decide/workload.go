package decide

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

func (d *decider) keepWorkload() {
	d.keepService(d.HeadlessService, d.names.NewHeadlessService())
	d.keepService(d.ClientService, d.names.NewClientService())
	d.keepBudget()
	if d.record.Size > 0 && (d.awaitsClaims() || d.awaitsBackupVolume() || d.StatefulSet == nil && d.awaitsCertificates()) {
		return
	}
	want := d.wantedSet()
	switch {
	case d.StatefulSet == nil && d.detaching():
		if m := d.members[d.record.Detach.Ordinal]; m.present() && d.mayStop(m) {
			d.announce(notef("MemberStopped", "Stopping %s, so that its volume can grow", m.name), action.Delete{Object: m.pod})
		}
	case d.StatefulSet == nil:
		if d.claimsAreOurs(want) {
			d.do(action.Create{Object: want})
		}
	case d.StatefulSet.DeletionTimestamp != nil:
	case d.detaching() || !render.SameClaims(d.StatefulSet, want):
		d.do(action.Delete{Object: d.StatefulSet, Orphan: true})
	case d.claimsAreOurs(want):
		if next := render.UpdatedSet(d.StatefulSet, want); next != nil {
			d.do(action.Update{Object: next})
		}
	}
	if !d.setIsCurrent() {
		d.working.offer(reasonRollingOut, "Updating StatefulSet %s", d.names.Name)
	}
}

// wantedSet is for the steps after accept, when the shape no longer changes. Many ask for it, and rendering is slow.
func (d *decider) wantedSet() *appsv1.StatefulSet {
	if replicas := d.replicas(); d.rendered == nil || int(*d.rendered.Spec.Replicas) != replicas {
		d.rendered = d.names.StatefulSet(d.record.Applied, replicas, d.AgentImage)
	}
	return d.rendered
}

// setIsCurrent says whether a pod or claim that is deleted now would come back in the accepted shape.
func (d *decider) setIsCurrent() bool {
	if d.StatefulSet == nil || d.StatefulSet.DeletionTimestamp != nil || d.StatefulSet.Status.ObservedGeneration != d.StatefulSet.Generation {
		return false
	}
	want := d.wantedSet()
	return render.SameClaims(d.StatefulSet, want) && render.UpdatedSet(d.StatefulSet, want) == nil
}

// claimsAreOurs keeps the StatefulSet from taking up a claim for no better reason than its name.
func (d *decider) claimsAreOurs(want *appsv1.StatefulSet) bool {
	if len(want.Spec.VolumeClaimTemplates) == 0 {
		return true
	}
	for _, m := range d.members[:*want.Spec.Replicas] {
		name := d.names.Claim(m.ordinal)
		if d.Claims[name] != nil && m.claim == nil && !d.seated(m) {
			d.held.offer(reasonNameTaken, "Claim %s exists and is not this cluster's: delete it, or hand it over with the label %s=%s", name, v1alpha1.LabelCluster, d.names.Name)
			return false
		}
	}
	return true
}

func (d *decider) keepService(have, want *corev1.Service) {
	d.steer(want)
	if have == nil {
		d.do(action.Create{Object: want})
	} else if next := render.UpdatedService(have, want); next != nil {
		d.do(action.Update{Object: next})
	}
}

// keepBudget counts a learner as the voter that it is about to be. A cluster that is meant to have fewer than three
// members cannot keep quorum through a drain, and must not block the drain for ever.
func (d *decider) keepBudget() {
	seats := len(d.plan.Assignments)
	needed := majority(seats)
	if seats == 0 || d.record.Size == 0 {
		needed = 0
	} else if seats < 3 && d.target() < 3 {
		needed = seats - 1
	}
	want := d.names.Budget(needed)
	if d.Budget == nil {
		d.do(action.Create{Object: want})
	} else if !equality.Semantic.DeepEqual(d.Budget.Spec, want.Spec) {
		next := d.Budget.DeepCopy()
		next.Spec = want.Spec
		d.do(action.Patch{From: d.Budget, To: next, AnyVersion: true})
	}
}
