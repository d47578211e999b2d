// Package provisioner makes, grows and deletes volumes for tests on kind. It has the same provisioner name and
// StorageClass parameters as the simulator's CSI driver, so one StorageClass means the same on kind and in the
// simulator.
package provisioner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	driver             = "volumes.sim.holdfast.dev"
	expansionParameter = "sim.holdfast.dev/expansion"
	maxSizeParameter   = "sim.holdfast.dev/max-size"
	// modeParameter is the StorageClass parameter that sets the octal file mode of a volume's root directory. The
	// simulator has no file modes.
	modeParameter = "sim.holdfast.dev/mode"
)

// Disks is the storage behind the volumes. Each call can be repeated.
type Disks interface {
	Path(volume string) string
	Create(volume string, size int64, mode string) error
	Grow(volume string, size int64) error
	Remove(volume string) error
}

type provisioner struct {
	client.Client
	live   client.Reader
	events events.EventRecorder
	disks  Disks
}

// Run provisions, expands and deletes volumes for PVCs until ctx ends.
func Run(ctx context.Context, config *rest.Config, disks Disks) error {
	m, err := manager.New(config, manager.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	p := &provisioner{Client: m.GetClient(), live: m.GetAPIReader(), events: m.GetEventRecorder(driver), disks: disks}
	err = errors.Join(
		builder.ControllerManagedBy(m).For(&corev1.PersistentVolume{}).Complete(reconcile.AsReconciler(p.Client, step[*corev1.PersistentVolume](p.reclaim))),
		builder.ControllerManagedBy(m).For(&corev1.PersistentVolumeClaim{}).
			Watches(&storagev1.StorageClass{}, handler.EnqueueRequestsFromMapFunc(p.claimsNear)).
			Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(p.claimsNear)).
			Complete(reconcile.AsReconciler(p.Client, step[*corev1.PersistentVolumeClaim](p.serve))))
	if err != nil {
		return err
	}
	return m.Start(ctx)
}

type step[T client.Object] func(context.Context, T) (reconcile.Result, error)

func (s step[T]) Reconcile(ctx context.Context, object T) (reconcile.Result, error) {
	return s(ctx, object)
}

// claimsNear returns the PVCs to reconcile when an object changes: those in the same namespace for a pod, and all of
// them for a StorageClass.
func (p *provisioner) claimsNear(ctx context.Context, object client.Object) (requests []reconcile.Request) {
	var claims corev1.PersistentVolumeClaimList
	_ = p.List(ctx, &claims, client.InNamespace(object.GetNamespace())) // A synced cache fails only as ctx ends.
	for _, claim := range claims.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&claim)})
	}
	return requests
}

func (p *provisioner) serve(ctx context.Context, claim *corev1.PersistentVolumeClaim) (reconcile.Result, error) {
	if claim.Annotations["volume.kubernetes.io/storage-provisioner"] != driver || claim.Spec.StorageClassName == nil || claim.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	var class storagev1.StorageClass
	if err := p.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}, &class); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if claim.Spec.VolumeName == "" {
		return reconcile.Result{}, p.provision(ctx, claim, &class)
	}
	return p.resize(ctx, claim, class.Parameters)
}

// parameters are the parameters of a StorageClass.
type parameters map[string]string

var octalMode = regexp.MustCompile(`^[0-7]{3,4}$`)

// admit fails for a parameter that is malformed, and for a size above the maximum.
func (p parameters) admit(size *resource.Quantity) error {
	if mode, set := p[modeParameter]; set && !octalMode.MatchString(mode) {
		return fmt.Errorf("parameter %s is %q: use an octal mode, such as 0755", modeParameter, mode)
	}
	kinds := []string{"online", "offline", "slow", "never", "error"}
	if kind, set := p[expansionParameter]; set && !slices.Contains(kinds, kind) {
		return fmt.Errorf("parameter %s is %q: use one of %v", expansionParameter, kind, kinds)
	}
	text, set := p[maxSizeParameter]
	if !set {
		return nil
	}
	switch most, err := resource.ParseQuantity(text); {
	case err != nil:
		return fmt.Errorf("parameter %s is %q: %w", maxSizeParameter, text, err)
	case size.Cmp(most) > 0:
		return fmt.Errorf("rpc error: code = OutOfRange desc = requested size %s exceeds the maximum of %s", size, text)
	}
	return nil
}
