package localvolume

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/reclaim"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// finalizerWipe keeps a deleted volume from being removed until its directory has been wiped.
const finalizerWipe = "etcd.holdfast.dev/wipe"

type finalizerEdit func(client.Object, string) bool

// tend manages an existing volume: it wipes a released one, marks a used one, deletes an unused one that is no longer
// wanted, and keeps the other unused ones in step with the set's spec.
func (d *decider) tend(at slot, v *corev1.PersistentVolume, wanted bool) {
	if d.reclaim(at, v) {
		return
	}
	marked := metav1.HasAnnotation(v.ObjectMeta, annotationUsed)
	classified := reclaim.Classify(v, marked || metav1.HasAnnotation(v.ObjectMeta, volume.AnnBoundByController))
	next := v.DeepCopy()
	switch {
	case classified.Blocks() && !marked:
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, annotationUsed, "true")
		d.do(action.Patch{From: v, To: next})
	case classified.Status == reclaim.Reclaiming:
		d.busy = true
	case classified.Status != reclaim.Unused:
	case !wanted:
		d.busy = true
		d.announce("VolumeRetired", fmt.Sprintf("Deleted volume %s, which was never used", v.Name), classified.Delete())
	case v.Spec.PersistentVolumeReclaimPolicy != d.set.Spec.ReclaimPolicy || !v.Spec.Capacity.Storage().Equal(d.set.Spec.Capacity):
		next.Spec.PersistentVolumeReclaimPolicy, next.Spec.Capacity[corev1.ResourceStorage] = d.set.Spec.ReclaimPolicy, d.set.Spec.Capacity
		d.do(action.Patch{From: v, To: next})
	}
	if classified.Blocks() && !wanted {
		d.blockers = append(d.blockers, classified)
		d.problem(at, reason.Retiring, "it is to be retired, but %s", classified.Advice())
	}
}

// reclaim wipes a released volume whose policy is Delete, and returns true if the volume is being reclaimed. The volume
// is deleted first, and kept by a finalizer: nothing binds to a terminating volume, so nobody's new data can be wiped.
func (d *decider) reclaim(at slot, v *corev1.PersistentVolume) bool {
	consented := v.Status.Phase == corev1.VolumeReleased && v.Spec.ClaimRef != nil && v.Spec.ClaimRef.UID != "" &&
		v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	hasFinalizer := controllerutil.ContainsFinalizer(v, finalizerWipe)
	job := d.set.Name + "-" + protocol.Digest(string(v.UID)) + "-wipe"
	edit := func(edit finalizerEdit) action.Action {
		next := v.DeepCopy()
		edit(next, finalizerWipe)
		return action.Patch{From: v, To: next}
	}
	switch {
	case !consented && !hasFinalizer, !hasFinalizer && v.DeletionTimestamp != nil:
		return false
	case !consented:
		if d.jobs[job] == nil {
			d.do(edit(controllerutil.RemoveFinalizer))
		}
	case !d.allowed(at):
	case !hasFinalizer:
		d.do(edit(controllerutil.AddFinalizer))
	case v.DeletionTimestamp == nil:
		d.do(action.Delete{Object: v})
	case d.node(at.node) == nil:
		d.problem(at, reason.WipeFailed, "its node is gone. To give up on the wipe, set the reclaim policy of volume %s to Retain", v.Name)
	case d.run(job, "wipe", at, reason.WipeFailed):
		d.announce("VolumeWiped", fmt.Sprintf("Wiped %s on %s", at.path, at.node), edit(controllerutil.RemoveFinalizer))
	}
	d.busy = true
	return true
}
