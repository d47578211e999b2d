package decide

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// A cluster comes from an older operator in one of two ways. Members whose pods have our names are adopted in place
// (inplace.go). Beside others, ours join, and the old ones retire (former.go). Until `migrate finish`, no old pod is
// touched, and the old members can always carry on alone.

// migrating is the state of a migration within one decision.
type migrating struct {
	// migration is nil if there is none, or it has finished.
	migration *legacy.Migration
	// migrationUnknown is true if there is one that cannot be read.
	migrationUnknown bool
	// withdrawing is true while our members leave, so that the old ones are alone again.
	withdrawing bool
}

// readMigration is false if the cluster must be left as it is.
func (d *decider) readMigration() bool {
	m, err := legacy.Of(d.Cluster)
	if err != nil {
		d.migrationUnknown = true
		d.held.offer(reasonMigrationUnreadable, "The annotation %s cannot be read (%v): run the operator version that belongs to the plugin, or remove the annotation to have it restored", legacy.Annotation, err)
	} else if m != nil && m.Phase != legacy.Finished {
		d.migration = m
	}
	return err == nil
}

// recordMigration makes the old cluster's history this one's. It is false if the cluster must be left as it is.
func (d *decider) recordMigration() bool {
	m := d.migration
	switch {
	case m == nil && d.record.Migration != nil && d.Cluster.Annotations[legacy.Annotation] == "":
		// `kubectl replace` drops annotations. Without this one, the old members would be strangers.
		d.migrationUnknown = true
		d.working.offer(reasonMigrating, "Restoring the annotation %s", legacy.Annotation)
		d.record.Migration.Mark(&d.object.ObjectMeta, d.record.Migration.Phase)
		d.do(action.Patch{From: d.Cluster, To: d.object})
		return false
	case m == nil || m.Phase == legacy.Reverted:
		d.forgetMigration()
		return true
	}
	if d.plan.Token == "" {
		d.plan.Token = cmp.Or(d.expectedHistory(), protocol.Digest(m.ClusterID))
		d.record.ClusterID, d.record.Adopting = m.ClusterID, d.hasOwnSet()
	}
	if m.KeepsDomain() {
		d.record.Applied.Domain = m.Domain
	}
	if d.record.Migration = m; m.From.InPlace() {
		d.plan.LegacyClusterID = m.ClusterID
		d.record.Applied.Legacy = render.Legacy{Selector: d.oldSelector(), DataDir: m.DataDir}
	}
	return true
}

func (d *decider) hasOwnSet() bool { return d.StatefulSet != nil && d.names.Owns(d.StatefulSet) }

func (d *decider) forgetMigration() {
	d.record.Migration = nil
	d.forgetOldData()
}

func (d *decider) forgetOldData() {
	d.record.Applied.Legacy.DataDir, d.plan.LegacyClusterID, d.rendered = "", "", nil
}

// conclude answers the plugin. The record is saved before the annotation, so the one never restores the other.
func (d *decider) conclude(phase legacy.Phase) {
	d.forgetMigration()
	d.migration.Mark(&d.object.ObjectMeta, phase)
}

func (d *decider) oldSelector() map[string]string { return d.migration.From.Selector(d.names.Name) }

func (d *decider) inPhase(phase legacy.Phase) bool {
	return d.migration != nil && d.migration.Phase == phase
}

// goingBack is also true for a cluster that is deleted before `finish`: the data is still the old cluster's.
func (d *decider) goingBack() bool {
	return d.inPhase(legacy.Reverting) || d.inPhase(legacy.Started) && d.Cluster.DeletionTimestamp != nil
}

// stock says whether the member runs in an older operator's pod.
func (d *decider) stock(m *member) bool {
	return d.migration != nil && m.pod != nil && render.IsLegacyPod(m.pod)
}

// spared says whether the member's pod must never be restarted, since nothing would bring it back as it is.
func (d *decider) spared(m *member) bool {
	return d.stock(m) && (m.former() || !d.inPhase(legacy.Finishing))
}

// migrationDecides takes the place of the usual steps where those would touch what is still the old cluster's.
func (d *decider) migrationDecides(loaded bool) bool {
	deleting := d.Cluster.DeletionTimestamp != nil
	// No member of ours can be among the old ones.
	unjoined := d.migration != nil && d.migration.From.InPlace() || loaded && d.awaitsOldTLS() && !d.hasOwnSet()
	switch {
	case d.Uninstalling || deleting && !controllerutil.ContainsFinalizer(d.Cluster, v1alpha1.Finalizer):
		return false
	case d.migration == nil:
		return d.migrationUnknown
	case d.inPhase(legacy.Reverted), deleting && d.goingBack() && unjoined:
		// The second needs no object to be made, and so also works in a namespace that is being deleted.
		d.leave()
	case loaded && d.awaitsOldTLS() && d.goingBack() && unjoined:
		d.conclude(legacy.Reverted)
		d.save()
	case loaded && d.awaitsOldTLS() && !deleting:
		d.keepOldTLS()
		d.working.offer(reasonMigrating, "Copying the old members' certificates")
		d.save()
	case d.inPhase(legacy.Finishing):
		return loaded && !deleting && d.migration.From.InPlace() && d.takeOldObjects()
	case !loaded:
	case d.migration.From.InPlace():
		d.watchOldMembers()
	case deleting && d.withdrawing:
		d.learnMembership()
		d.advanceMigration()
		d.changeMembers()
		d.keepWorkload()
		d.save()
	default:
		return false
	}
	return true
}

// advanceMigration comes before the steps that change members, which do most of a migration's work.
func (d *decider) advanceMigration() {
	switch {
	case d.withdrawing:
		d.withdraw()
	case d.goingBack():
		d.held.offer(reasonRevertBlocked, "No old member is left to carry on: run `kubectl holdfast migrate finish %s`", d.names.Name)
	case d.inPhase(legacy.Finishing) && d.migration.From.InPlace():
		d.finishInPlace()
	case d.inPhase(legacy.Finishing):
		d.retireFormers()
	}
}

// awaitFinish tells the user that it is their turn, once the steps have nothing left to do.
func (d *decider) awaitFinish() {
	if d.inPhase(legacy.Started) && !d.working.set() && d.othersSteady(nil) {
		d.held.offer(reasonAwaitingFinish, "The cluster is migrating from %s, and the old members still run: see `kubectl holdfast migrate verify %s`, and then run `finish` or `revert`", d.migration.From, d.names.Name)
	}
}

// leave ends a cluster whose members are all the old operator's again. The Services that those need stay.
func (d *decider) leave() {
	d.held = note{}
	if d.Cluster.DeletionTimestamp == nil {
		d.held = notef(reasonReverted, "The old members are alone again: run `kubectl holdfast migrate revert %s` to its end", d.names.Name)
		return
	}
	d.working = notef(reasonDeleting, "Removing what was made for the migration")
	objects := appendIf(nil, d.StatefulSet != nil, d.StatefulSet)
	objects = appendIf(objects, d.Budget != nil, d.Budget)
	objects = appendIf(objects, d.ClientService != nil && d.migration.From.InPlace(), d.ClientService)
	objects = append(objects, d.ownSecrets()...)
	if !d.tearDown(appendIf(objects, d.ConfigMap != nil, d.ConfigMap)) {
		d.release()
	}
}

// steer chooses the pods of a Service during a migration. Every member keeps its name throughout, and clients are led
// away from members before those are removed.
func (d *decider) steer(service *corev1.Service) {
	const manager = "app.kubernetes.io/managed-by"
	forClients := service.Name == d.names.ClientService()
	switch {
	case d.migration == nil:
	case forClients && d.needsUnreadyFormers():
		service.Spec.Selector, service.Spec.PublishNotReadyAddresses = d.oldSelector(), true
	case d.migration.From.InPlace(), forClients && d.withdrawing:
		service.Spec.Selector = d.oldSelector()
	case forClients && d.inPhase(legacy.Finishing):
		service.Spec.Selector[manager] = d.wantedSet().Spec.Template.Labels[manager]
	}
}

// steered says whether clients have been led away from the members that are to go.
func (d *decider) steered() bool {
	want := d.names.NewClientService()
	d.steer(want)
	return d.migration == nil || d.ClientService != nil && maps.Equal(d.ClientService.Spec.Selector, want.Spec.Selector)
}
