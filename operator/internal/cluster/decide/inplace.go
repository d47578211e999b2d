package decide

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// inheritsSet and inheritsHeadless go by more than the name, so that the annotation is no way to take just any object.

func (d *decider) inheritsSet() bool {
	return d.migration != nil && d.migration.From.InPlace() && d.StatefulSet != nil && maps.Equal(d.StatefulSet.Spec.Selector.MatchLabels, d.oldSelector())
}

func (d *decider) inheritsHeadless() bool {
	return d.migration != nil && d.migration.From.InPlace() && d.HeadlessService != nil && maps.Equal(d.HeadlessService.Spec.Selector, d.oldSelector())
}

// watchOldMembers is all that happens in place before `finish`. It writes to none of the old objects.
func (d *decider) watchOldMembers() {
	d.learnMembership()
	if d.HeadlessService == nil {
		d.keepService(nil, d.names.NewHeadlessService())
	}
	if d.goingBack() {
		d.working.offer(reasonReverting, "Handing the members back to the old operator")
		d.conclude(legacy.Reverted)
	} else {
		d.keepOldTLS()
		d.keepService(d.ClientService, d.names.NewClientService())
		d.awaitFinish()
		if d.held.set() {
			d.held.message += ". Changes to the spec wait until then"
		}
		d.waitForMembership()
	}
	d.save()
}

// takeOldObjects labels the pods, the claims and the headless Service, and has that publish unready addresses, as our
// pods need. It is false once all that is done, and the usual steps may replace the StatefulSet and restart the pods.
func (d *decider) takeOldObjects() bool {
	before := len(d.out.Chains)
	label := func(o client.Object) {
		if !d.names.Owns(o) {
			next := o.DeepCopyObject().(client.Object)
			next.SetLabels(d.names.WithClusterLabel(o.GetLabels()))
			d.do(action.Patch{From: o, To: next})
		}
	}
	for _, m := range d.members {
		if m.pod != nil {
			label(m.pod)
		}
		claim := d.Claims[d.names.Claim(m.ordinal)]
		if claim == nil || d.migration.Peers[m.name] == "" {
			continue
		}
		if m.pod != nil && render.MountedClaim(m.pod) == claim.Name || labels.SelectorFromSet(d.oldSelector()).Matches(labels.Set(claim.Labels)) {
			label(claim)
		}
	}
	if d.HeadlessService != nil && (!d.names.Owns(d.HeadlessService) || !d.HeadlessService.Spec.PublishNotReadyAddresses) {
		next := d.HeadlessService.DeepCopy()
		next.Labels, next.Spec.PublishNotReadyAddresses = d.names.WithClusterLabel(next.Labels), true
		d.do(action.Update{Object: next})
	}
	if len(d.out.Chains) == before {
		return false
	}
	d.working.offer(reasonMigrating, "Taking over the old pods, claims and Service")
	d.save()
	return true
}

// finishInPlace waits for the usual steps, to which every old pod is outdated. A member that serves from a pod of ours
// has taken up its data.
func (d *decider) finishInPlace() {
	left := d.where(func(m *member) bool { return d.stock(m) || m.peer != nil && !m.serving })
	if len(left) == 0 && d.known() {
		// The root init container goes first, so that the namespace may refuse it as soon as `finish` has returned.
		if d.forgetOldData(); d.setIsCurrent() {
			d.conclude(legacy.Finished)
		}
	}
	d.working.offer(reasonMigrating, "Restarting the members under Holdfast, one at a time%s", d.obstacle(d.where(d.votes)))
}
