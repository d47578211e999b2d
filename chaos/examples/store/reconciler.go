package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct {
	client.Client
	// live reads from the API server, and not from the cache.
	live client.Reader
	bugs bugs
	// done has the generation at which each store was last complete.
	done map[string]int64
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// The members are read before the store, so that none is newer than the spec by which it is judged.
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	inNamespace := client.InNamespace(request.Namespace)
	if err := errors.Join(r.live.List(ctx, &pods, inNamespace), r.live.List(ctx, &claims, inNamespace)); err != nil {
		return ctrl.Result{}, err
	}
	reader := r.live
	if r.bugs.staleView {
		reader = r.Client // The cache may show a spec from before the store grew.
	}
	if apierrors.IsNotFound(r.Get(ctx, request.NamespacedName, &Store{})) {
		delete(r.done, request.String())
	}
	var store Store
	if err := reader.Get(ctx, request.NamespacedName, &store); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if r.bugs.unobserved && r.done[request.String()] == store.Generation {
		return ctrl.Result{}, nil // This may be a new store of the same name, if the cache never showed the old one's deletion.
	}
	pods.Items = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !metav1.IsControlledBy(&p, &store) })
	claims.Items = slices.DeleteFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool { return !metav1.IsControlledBy(&c, &store) })
	if err := r.shrink(ctx, &store, pods.Items, claims.Items); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.grow(ctx, &store, pods.Items, claims.Items); err != nil {
		return ctrl.Result{}, err
	}
	running := len(slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning }))
	if running != store.Status.Members {
		store.Status.Members = running
		return ctrl.Result{}, r.Status().Update(ctx, &store)
	}
	if running == store.Spec.Replicas {
		r.done[request.String()] = store.Generation
	}
	return ctrl.Result{}, nil
}

// members returns the names of the pods, and of the claims, that a store should have.
func members(store *Store) (names []string) {
	for i := range store.Spec.Replicas {
		names = append(names, fmt.Sprint(store.Name, "-", i))
	}
	return names
}

func (r *reconciler) shrink(ctx context.Context, store *Store, pods []corev1.Pod, claims []corev1.PersistentVolumeClaim) error {
	var surplus []client.Object
	for _, pod := range pods {
		surplus = append(surplus, &pod)
	}
	for _, claim := range claims {
		// With the bug, a claim is found only by a pod that is still to be deleted, so a crash between the two leaves it.
		if !r.bugs.crash || slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Name == claim.Name && p.DeletionTimestamp == nil }) {
			surplus = append(surplus, &claim)
		}
	}
	for _, obj := range surplus {
		if slices.Contains(members(store), obj.GetName()) || obj.GetDeletionTimestamp() != nil {
			continue
		}
		only := client.Preconditions{UID: new(obj.GetUID())}
		if r.bugs.twoLeaders {
			only.UID = nil // A deletion that arrives late hits whatever has the name by then.
		}
		if err := client.IgnoreNotFound(r.Delete(ctx, obj, only)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) grow(ctx context.Context, store *Store, pods []corev1.Pod, claims []corev1.PersistentVolumeClaim) error {
	for _, name := range members(store) {
		meta := metav1.ObjectMeta{Namespace: store.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(store, groupVersion.WithKind("Store"))}}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}
		pod := &corev1.Pod{ObjectMeta: *meta.DeepCopy(), Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "store", Image: "example.com/store", VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}}},
			Volumes:    []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}},
		}}
		if !slices.ContainsFunc(claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == name }) {
			if err := r.Create(ctx, claim); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Name == name }) {
			continue
		}
		err := r.Create(ctx, pod)
		if r.bugs.lostAnswer && apierrors.IsTimeout(err) {
			err = errors.Join(err, r.Delete(ctx, claim)) // An error does not mean that there is no pod.
		}
		if err != nil {
			return err
		}
	}
	return nil
}
