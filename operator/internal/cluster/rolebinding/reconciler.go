// Package rolebinding is the controller that keeps the RBAC permissions of an operator that is limited to certain
// namespaces, in a namespace that is being deleted. The RoleBinding would be deleted with the namespace, and leave the
// operator unable to remove its finalizers there.
//
// Kubernetes waits five seconds, and then for the pods, before it deletes anything else in a namespace. The RoleBinding
// gets a finalizer in that time, and not before, so that an administrator can always revoke the permissions.
package rolebinding

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// name is the RoleBinding's name in the manifests. The chart appends the operator's namespace, unless that is the
// default one.
const name = "holdfast-operator-clusters"

// Reconciler keeps the operator's RoleBinding in a terminating namespace until the operator is done there. All fields
// must be set.
type Reconciler struct {
	// Client writes, and Live reads from the API server directly.
	Client client.Client
	Live   client.Reader
	// Namespace is the operator's own, and Served are those that it is confined to.
	Namespace string
	Served    []string
	Poll      time.Duration
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(m manager.Manager) error {
	ending := predicate.NewPredicateFuncs(func(o client.Object) bool {
		return o.GetDeletionTimestamp() != nil && slices.Contains(r.Served, o.GetName())
	})
	return builder.ControllerManagedBy(m).For(&corev1.Namespace{}, builder.WithPredicates(ending)).
		WithOptions(kube.ControllerOptions(len(r.Served), r.Poll)).Complete(r)
}

// Reconcile keeps a finalizer on the RoleBinding for as long as the terminating namespace has a cluster, a backup or a
// PVC of the operator's.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if ending, err := kube.NamespaceTerminating(ctx, r.Live, request.Name); !ending {
		return reconcile.Result{}, err
	}
	binding, err := r.find(ctx, request.Name)
	if binding == nil {
		return reconcile.Result{}, err
	}
	var clusters v1alpha1.EtcdClusterList
	var backups v1alpha1.EtcdBackupList
	var claims corev1.PersistentVolumeClaimList
	in := client.InNamespace(request.Name)
	if err := errors.Join(r.Live.List(ctx, &clusters, in), r.Live.List(ctx, &backups, in), r.Live.List(ctx, &claims, in, client.HasLabels{v1alpha1.LabelCluster})); err != nil {
		return reconcile.Result{}, err
	}
	needed, next := len(clusters.Items)+len(backups.Items)+len(claims.Items) > 0, binding.DeepCopy()
	if needed && binding.DeletionTimestamp == nil && controllerutil.AddFinalizer(next, v1alpha1.Finalizer) ||
		!needed && controllerutil.RemoveFinalizer(next, v1alpha1.Finalizer) {
		err = action.Patch{From: binding, To: next}.Do(ctx, r.Client)
	}
	if err != nil || !needed {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.Poll / 10}, nil
}

// find returns the operator's RoleBinding in a namespace. It returns nil if the operator's RBAC permissions are gone
// already, or come from a binding of another name.
func (r *Reconciler) find(ctx context.Context, namespace string) (*rbacv1.RoleBinding, error) {
	for _, candidate := range []string{name + "-" + r.Namespace, name} {
		if binding, err := kube.Find[rbacv1.RoleBinding](ctx, r.Live, namespace, candidate); binding != nil || err != nil && !apierrors.IsForbidden(err) {
			return binding, err
		}
	}
	return nil, nil
}
