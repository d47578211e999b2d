package registry

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Delete removes an object and returns a Status. If finalizers or a grace period keep the object, it sets the deletion
// timestamp and returns the object.
func (r *Registry) Delete(ctx context.Context, t Target, options metav1.DeleteOptions) (runtime.Object, error) {
	return retry(ctx, func() (runtime.Object, error) { return r.delete(ctx, t, t, options.DeepCopy()) })
}

// DeleteCollection deletes each object that a list would return, and returns that list.
func (r *Registry) DeleteCollection(ctx context.Context, t Target, options metav1.DeleteOptions, listOptions metav1.ListOptions) (runtime.Object, error) {
	objects, listMeta, err := r.page(t, listOptions)
	if err != nil {
		return nil, err
	}
	for _, obj := range objects {
		one := Target{Resource: t.Resource, Namespace: obj.GetNamespace(), Name: obj.GetName(), Author: t.Author}
		_, err := retry(ctx, func() (runtime.Object, error) { return r.delete(ctx, one, t, options.DeepCopy()) })
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return newList(t.Resource, objects, listMeta)
}

// delete makes one attempt to delete the object t. Admission is given requested, the target in the request's URL, which
// has no name for a DeleteCollection.
func (r *Registry) delete(ctx context.Context, t, requested Target, options *metav1.DeleteOptions) (runtime.Object, error) {
	stored := r.store.Get(t.Resource.Storage, t.key())
	if stored == nil {
		return nil, t.notFound()
	}
	old, err := t.Resource.FromStorage(stored)
	if err != nil {
		return nil, err
	}
	obj := store.Copy(old)
	graceful, alreadyGraceful, err := rest.BeforeDelete(t.Resource.Strategy(""), ctx, obj, options)
	if err != nil {
		return nil, err
	}
	req := requested.admissionRequest(ctx, admissionv1.Delete, nil, old, options, options.DryRun)
	if err := r.admission.Mutate(ctx, req); err != nil {
		return nil, err
	}
	if alreadyGraceful {
		return old, nil
	}
	if err := r.admission.Validate(ctx, req); err != nil {
		return nil, err
	}

	setPropagation(t, obj, options)
	if begin := t.Resource.Deletion.Begin; begin != nil && old.GetDeletionTimestamp() == nil {
		begin(obj)
	}
	if obj.GetDeletionTimestamp() == nil {
		obj.SetDeletionTimestamp(new(metav1.Now()))
		obj.SetDeletionGracePeriodSeconds(new(int64(0)))
		if obj.GetGeneration() > 0 {
			obj.SetGeneration(obj.GetGeneration() + 1)
		}
	}
	if !removable(t, obj) {
		return r.commit(t, stored, obj, req.DryRun)
	}
	if !req.DryRun {
		if err := r.remove(t, stored, obj, graceful); err != nil {
			return nil, err
		}
	}
	if graceful {
		return obj, nil
	}
	return &metav1.Status{
		Status:  metav1.StatusSuccess,
		Details: &metav1.StatusDetails{Name: t.Name, Group: t.Resource.Group, Kind: t.Resource.Resource, UID: obj.GetUID()},
	}, nil
}

// storageLatency is about what a write to etcd takes. A pod that is deleted with no grace period is terminating for that
// long, and some controllers learn of its deletion only by finding it so in their cache.
const storageLatency = 5 * time.Millisecond

// remove deletes an object from the store. For a graceful deletion, watchers first see an update that sets the grace
// period to zero.
func (r *Registry) remove(t Target, stored, marked store.Object, graceful bool) error {
	if graceful {
		next, err := storable(t.Resource, marked)
		if err != nil {
			return err
		}
		if !r.store.SwapAs(t.Author, t.Resource.Storage, stored, next) {
			return errRaced
		}
		if stored.GetDeletionTimestamp() == nil {
			time.Sleep(storageLatency)
		}
		// The result can be ignored: a write that wins this race finds the object ready for removal, and removes it
		// itself.
		r.store.SwapAs(t.Author, t.Resource.Storage, next, nil)
	} else if !r.store.SwapAs(t.Author, t.Resource.Storage, stored, nil) {
		return errRaced
	}
	return nil
}

// removable reports whether an object that is marked for deletion can now be removed.
func removable(t Target, obj store.Object) bool {
	blocked := t.Resource.Deletion.Blocked
	return len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0 && (blocked == nil || !blocked(obj))
}

// setPropagation sets the finalizer that tells the garbage collector what to do about dependents. With no policy in the
// request, a finalizer that the object already has is kept.
func setPropagation(t Target, obj store.Object, options *metav1.DeleteOptions) {
	ours := func(f string) bool {
		return f == metav1.FinalizerOrphanDependents || f == metav1.FinalizerDeleteDependents
	}
	policy := options.PropagationPolicy
	if orphan := options.OrphanDependents; orphan != nil { //nolint:staticcheck // Old clients still send it.
		policy = new(metav1.DeletePropagationBackground)
		if *orphan {
			policy = new(metav1.DeletePropagationOrphan)
		}
	}
	if policy == nil {
		if !t.Resource.Deletion.OrphansByDefault || slices.ContainsFunc(obj.GetFinalizers(), ours) {
			return
		}
		policy = new(metav1.DeletePropagationOrphan)
	}
	wanted := map[metav1.DeletionPropagation]string{
		metav1.DeletePropagationOrphan:     metav1.FinalizerOrphanDependents,
		metav1.DeletePropagationForeground: metav1.FinalizerDeleteDependents,
	}[*policy]
	finalizers := slices.DeleteFunc(obj.GetFinalizers(), func(f string) bool { return ours(f) && f != wanted })
	if wanted != "" && !slices.Contains(finalizers, wanted) {
		finalizers = append(finalizers, wanted)
	}
	obj.SetFinalizers(finalizers)
}
