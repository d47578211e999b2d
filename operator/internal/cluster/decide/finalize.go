package decide

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/reclaim"
)

// trackedVolumes are the volumes of the cluster's own claims, present and past. One whose claimRef was cleared or
// names another claim has been rescued, and is let go.
func (d *decider) trackedVolumes() []v1alpha1.TrackedVolume {
	candidates := slices.Clone(d.Cluster.Status.Volumes)
	for _, m := range d.members {
		if m.claim != nil && d.Volumes[m.claim.Spec.VolumeName] != nil {
			v := d.Volumes[m.claim.Spec.VolumeName]
			candidates = append(candidates, v1alpha1.TrackedVolume{Name: v.Name, UID: v.UID, ClaimName: m.claim.Name, ClaimUID: m.claim.UID})
		}
	}
	candidates = slices.DeleteFunc(candidates, func(t v1alpha1.TrackedVolume) bool {
		v := d.Volumes[t.Name]
		return v == nil || v.UID != t.UID || v.Spec.ClaimRef == nil || v.Spec.ClaimRef.UID != t.ClaimUID
	})
	slices.SortFunc(candidates, func(a, b v1alpha1.TrackedVolume) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(candidates)
}

// finalize needs nothing created and no live etcd, so that it also works in a namespace that is being deleted.
func (d *decider) finalize(loaded bool) {
	d.held = note{}
	if !controllerutil.ContainsFinalizer(d.Cluster, v1alpha1.Finalizer) {
		return
	}
	if d.Uninstalling {
		d.release()
		return
	}
	d.working = notef(reasonDeleting, "Waiting for the pods to go%s", d.obstacle(d.where(func(m *member) bool { return m.nodeAway })))
	tracked := d.trackedVolumes()
	if slices.ContainsFunc(tracked, func(t v1alpha1.TrackedVolume) bool { return !slices.Contains(d.Cluster.Status.Volumes, t) }) {
		return // Once its claim has gone, only status knows of a volume. So status is written first.
	}
	if d.Cluster.Annotations[protocol.AnnotationUndelete] == string(d.Cluster.UID) && !d.NamespaceTerminating {
		d.undelete(tracked)
		return
	}
	policy := cmp.Or(d.policies().DeletionPolicy, v1alpha1.DeletionProtect)
	verdicts := d.judgeVolumes(tracked, policy)
	kept := d.where(func(m *member) bool { return m.claim != nil && m.claim.DeletionTimestamp == nil })
	d.deletionBlocked = d.refusalToKeep()
	if policy == v1alpha1.DeletionProtect && d.protects(kept, verdicts) {
		if d.restoreSet(); loaded {
			d.maintainWhileBlocked()
		}
		return
	}
	standing := d.StatefulSet != nil && d.StatefulSet.DeletionTimestamp == nil
	if policy == v1alpha1.DeletionRetain && standing && !d.NamespaceTerminating {
		if !d.reserveDoomed() {
			return
		}
		d.describeClaims(true)
	}
	// The StatefulSet goes before the claims, or it would make new ones.
	if d.tearDown(d.workload()) || (policy != v1alpha1.DeletionDelete || d.NamespaceTerminating) && !d.claimReserved() {
		return
	}
	if policy != v1alpha1.DeletionRetain {
		for _, m := range kept {
			d.announce(notef("ClaimDeleted", "Deleted claim %s", m.claim.Name), action.Delete{Object: m.claim})
		}
		if m := d.first(func(m *member) bool { return m.claim != nil }); m != nil {
			d.working.message = "Waiting for claim " + m.claim.Name + " to go: see that no other pod uses it"
			return
		}
		if len(verdicts) > 0 {
			d.working.message = "Waiting for volume " + verdicts[0].Object.Name + " to be reclaimed: see that its provisioner runs"
			return
		}
	}
	if !d.tearDown(d.trimmings()) {
		d.release()
	}
}

// protects says what blocks a deletion under the policy Protect. It is true while the members must go on serving.
func (d *decider) protects(kept []*member, verdicts []reclaim.Volume) bool {
	why := reclaim.Explain(verdicts)
	bound := slices.IndexFunc(kept, func(m *member) bool { return !unbound(m.claim) })
	if bound >= 0 && why == "" {
		why = "claim " + kept[bound].claim.Name + " has lost its volume: delete the claim"
	}
	if doomed := d.doomedClaims(); why != "" && len(doomed) > 0 {
		why += ". Claims " + claimNames(doomed) + " hold the live data, have been deleted, and go when their pods stop"
	}
	if why != "" && !d.NamespaceTerminating {
		d.deletionBlocked.offer(reasonVolumesHoldData, "%s. To keep the data, run `kubectl holdfast undelete %s`, or set storage.deletionPolicy to Retain", why, d.names.Name)
	}
	return bound >= 0
}

// maintainWhileBlocked keeps the data that Protect waits for from decaying. It repairs members and renews
// certificates, and leaves every other change where it stands.
func (d *decider) maintainWhileBlocked() {
	if d.NamespaceTerminating || d.StatefulSet == nil || d.StatefulSet.DeletionTimestamp != nil || d.record.ClusterID == "" || d.migration != nil {
		return
	}
	d.record.Detach = nil
	d.learnMembership()
	if d.record.Applied.Process.TLS != nil {
		d.keepCertificates(d.tlsSpec())
	}
	if len(d.doomedClaims()) == 0 {
		d.restartIdle()
	}
	d.seatData(d.members[:d.replicas()])
	d.changeMembers()
	d.clearCorruptAlarm()
	d.clearAlarm()
	d.keepWorkload()
	d.describeClaims(false)
	d.save()
}

// undelete lets the object go and leaves all else running, for the next object of its name to take up.
func (d *decider) undelete(tracked []v1alpha1.TrackedVolume) {
	d.working = notef(reasonDeleting, "Keeping the members' volumes, so that the deletion can be taken back")
	if doomed, released := d.reserveDoomed(), d.reserveReleased(tracked); doomed && released {
		d.release()
	}
}

// restoreSet brings back a StatefulSet that a resize had taken away when the deletion came, so that etcd keeps serving.
func (d *decider) restoreSet() {
	orphans := d.any(func(m *member) bool { return m.present() && len(m.pod.OwnerReferences) == 0 })
	if d.StatefulSet == nil && d.plan.Token != "" && (orphans || d.detaching()) {
		d.do(action.Create{Object: d.wantedSet()})
	}
}

// judgeVolumes leaves out the volumes that the policy does not wait for.
func (d *decider) judgeVolumes(tracked []v1alpha1.TrackedVolume, policy v1alpha1.DeletionPolicy) []reclaim.Volume {
	var verdicts []reclaim.Volume
	for _, t := range tracked {
		v := reclaim.Classify(d.Volumes[t.Name], true)
		if claim := d.Claims[t.ClaimName]; v.Status == reclaim.InUse && (claim == nil || claim.UID != t.ClaimUID || claim.DeletionTimestamp != nil) {
			v.Status = reclaim.Reclaiming
		}
		// A retained volume outlives its namespace anyway, and must not hold that up.
		if policy == v1alpha1.DeletionProtect && !d.NamespaceTerminating || v.Status != reclaim.Retained {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

func (d *decider) workload() []client.Object {
	objects := appendIf(nil, d.StatefulSet != nil, d.StatefulSet)
	for _, name := range slices.Sorted(maps.Keys(d.Pods)) {
		objects = append(objects, d.Pods[name])
	}
	return objects
}

// trimmings leaves the Secrets with data that stays, so that its clients can still connect once it is taken up again.
func (d *decider) trimmings() []client.Object {
	secrets, mode := d.ownSecrets(), render.StorageOf(d.Cluster.Spec).Mode()
	if mode == v1alpha1.StorageSharedClaim || mode == v1alpha1.StorageVolume || d.any(func(m *member) bool { return m.claim != nil }) {
		secrets = nil
	}
	objects := appendIf(secrets, d.Budget != nil, d.Budget)
	objects = appendIf(objects, d.ClientService != nil, d.ClientService)
	objects = appendIf(objects, d.HeadlessService != nil, d.HeadlessService)
	return appendIf(objects, d.ConfigMap != nil, d.ConfigMap)
}

func appendIf(objects []client.Object, exists bool, o client.Object) []client.Object {
	if exists {
		return append(objects, o)
	}
	return objects
}

// tearDown deletes those of the objects that are the cluster's, and says whether any is left.
func (d *decider) tearDown(objects []client.Object) bool {
	objects = slices.DeleteFunc(objects, func(o client.Object) bool { return !d.names.Owns(o) })
	var actions []action.Action
	for _, o := range objects {
		if o.GetDeletionTimestamp() == nil {
			actions = append(actions, action.Delete{Object: o, AnyVersion: true})
		}
	}
	if len(actions) > 0 {
		d.do(actions...)
	}
	return len(objects) > 0
}

func (d *decider) release() {
	controllerutil.RemoveFinalizer(d.object, v1alpha1.Finalizer)
	d.do(action.Patch{From: d.Cluster, To: d.object})
}
