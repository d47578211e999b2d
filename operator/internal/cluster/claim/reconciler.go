// Package claim is the controller of the PVCs that bear a cluster's label. Kubernetes deletes the PVCs of a namespace
// that is being deleted, whatever the cluster's policy, and people delete PVCs by mistake. A finalizer on each gives
// the operator the time to keep its volume.
package claim

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

const workers = 4

// Reconciler keeps the volumes of deleted PVCs whose data is still needed. All fields must be set.
type Reconciler struct {
	// Client writes, and Live reads from the API server directly. Claims change seldom, so no decision needs the cache.
	Client client.Client
	Live   client.Reader
	// Poll is the longest pause before a failed reconcile is tried again.
	Poll time.Duration
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(m manager.Manager) error {
	return builder.ControllerManagedBy(m).For(&corev1.PersistentVolumeClaim{}).WithOptions(kube.ControllerOptions(workers, r.Poll)).Complete(r)
}

// Reconcile adds the finalizer to a bound PVC, and removes it from one that is being deleted once its volume is safe.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, r.Live, request.Namespace, request.Name)
	if claim == nil || claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil {
		return reconcile.Result{}, err
	}
	next := claim.DeepCopy()
	switch {
	case render.ClusterOf(claim) == "":
		controllerutil.RemoveFinalizer(next, v1alpha1.Finalizer)
	case claim.DeletionTimestamp == nil && controllerutil.AddFinalizer(next, v1alpha1.Finalizer):
	case claim.DeletionTimestamp == nil:
		err = r.restoreVolume(ctx, claim)
	case controllerutil.ContainsFinalizer(claim, v1alpha1.Finalizer):
		if err = r.keepVolume(ctx, claim); err == nil {
			controllerutil.RemoveFinalizer(next, v1alpha1.Finalizer)
		} else if action.Refused(err) {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, retention.AnnotationRefusal, kube.Truncate(err.Error()))
		}
	}
	if !equality.Semantic.DeepEqual(claim, next) {
		err = action.Patch{From: claim, To: next}.Do(ctx, r.Client)
	}
	if action.Outdated(err) {
		return reconcile.Result{RequeueAfter: r.Poll / 100}, nil
	}
	return reconcile.Result{}, err
}

// restoreVolume puts back the original reclaim policy of a PV that the operator had retained, once the PV is bound to a
// PVC again.
func (r *Reconciler) restoreVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume, err := kube.Find[corev1.PersistentVolume](ctx, r.Live, "", claim.Spec.VolumeName)
	if claim.Status.Phase != corev1.ClaimBound || !retention.Kept(volume) || !retention.BoundTo(volume, claim) {
		return err
	}
	// Read the PVC again. It may have been deleted since the first read, and the PV may have been retained for that
	// very deletion.
	now, err := kube.Find[corev1.PersistentVolumeClaim](ctx, r.Live, claim.Namespace, claim.Name)
	if now == nil || now.UID != claim.UID || now.DeletionTimestamp != nil {
		return err
	}
	return action.Patch{From: volume, To: retention.Restore(volume)}.Do(ctx, r.Client)
}
