package registry

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Written is the outcome of an update or a patch.
type Written struct {
	Object  store.Object
	Created bool
}

// Update replaces an object, its status or its scale.
func (r *Registry) Update(ctx context.Context, t Target, obj store.Object, options metav1.UpdateOptions) (Written, error) {
	if err := t.checkName(obj); err != nil {
		return Written{}, err
	}
	if t.Subresource == "scale" {
		return r.rescale(ctx, t, options, func(store.Object) (store.Object, error) { return obj, nil })
	}
	upsert := t.Subresource == "" && t.Resource.Strategy("").AllowCreateOnUpdate(ctx)
	return r.modify(ctx, t, options, upsert, func(old store.Object) (store.Object, error) {
		if uid := obj.GetUID(); uid != "" && uid != old.GetUID() {
			return nil, t.conflict("Precondition failed: UID in precondition: %v, UID in object meta: %v", uid, old.GetUID())
		}
		return r.recordUpdate(t, old, store.Copy(obj), options.FieldManager)
	})
}

// modify reads an object, passes a copy to change, and stores the result. With upsert, a missing object is created, and
// change is given an empty one.
func (r *Registry) modify(ctx context.Context, t Target, options metav1.UpdateOptions, upsert bool, change func(old store.Object) (store.Object, error)) (Written, error) {
	return retry(ctx, func() (Written, error) {
		stored := r.store.Get(t.Resource.Storage, t.key())
		if stored == nil && !upsert {
			return Written{}, t.notFound()
		}
		old := t.Resource.New()
		if stored != nil {
			var err error
			if old, err = t.Resource.FromStorage(stored); err != nil {
				return Written{}, err
			}
		}
		obj, err := change(store.Copy(old))
		if err != nil {
			return Written{}, err
		}
		if err := t.checkName(obj); err != nil {
			return Written{}, err
		}
		if err := rest.EnsureObjectNamespaceMatchesRequestNamespace(t.Namespace, obj); err != nil {
			return Written{}, err
		}
		if stored != nil {
			obj, err = r.replace(ctx, t, stored, store.Copy(old), obj, options)
			return Written{Object: obj}, err
		}
		obj.SetResourceVersion("")
		obj, err = r.create(ctx, t, obj, metav1.CreateOptions{DryRun: options.DryRun, FieldManager: options.FieldManager})
		if apierrors.IsAlreadyExists(err) && r.store.Get(t.Resource.Storage, t.key()) != nil {
			err = errRaced
		}
		return Written{Object: obj, Created: true}, err
	})
}

// replace admits, validates and stores obj in place of stored, of which old is a copy in the request's version.
func (r *Registry) replace(ctx context.Context, t Target, stored, old, obj store.Object, options metav1.UpdateOptions) (store.Object, error) {
	strategy := t.Resource.Strategy(t.Subresource)
	switch version := obj.GetResourceVersion(); {
	case version == "" && !strategy.AllowUnconditionalUpdate(ctx):
		return nil, apierrors.NewInvalid(t.Resource.GroupVersionKind().GroupKind(), t.Name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update"),
		})
	case version != "" && version != stored.GetResourceVersion():
		return nil, t.modified()
	}
	obj.SetResourceVersion(stored.GetResourceVersion())

	req := t.admissionRequest(ctx, admissionv1.Update, obj, old, &options, options.DryRun)
	if err := r.admission.Mutate(ctx, req); err != nil {
		return nil, err
	}
	if err := rest.BeforeUpdate(strategy, ctx, req.Object, old); err != nil {
		return nil, err
	}
	if err := r.admission.Validate(ctx, req); err != nil {
		return nil, err
	}
	return r.commit(t, stored, req.Object, req.DryRun)
}

func (t Target) modified() error {
	return t.conflict("the object has been modified; please apply your changes to the latest version and try again")
}

// commit writes obj over stored, unless nothing has changed. If obj was only
// waiting for its finalizers and has none left, it is removed instead.
func (r *Registry) commit(t Target, stored, obj store.Object, dryRun bool) (store.Object, error) {
	next, err := storable(t.Resource, obj)
	if err != nil {
		return nil, err
	}
	switch {
	case dryRun:
	case stored.GetDeletionTimestamp() != nil && removable(t, next):
		if !r.store.SwapAs(t.Author, t.Resource.Storage, stored, nil) {
			return nil, errRaced
		}
	case same(stored, next):
		next = stored
	case !r.store.SwapAs(t.Author, t.Resource.Storage, stored, next):
		return nil, errRaced
	}
	r.establish(t, next)
	return t.Resource.FromStorage(next)
}

// establish follows a write with the change that its resource asks for, if any. It does nothing after a dry run, or if
// another write has come first, which is then followed in the same way.
func (r *Registry) establish(t Target, written store.Object) {
	if t.Resource.Establish == nil {
		return
	}
	next := store.Copy(written)
	if t.Resource.Establish(next); !same(written, next) {
		r.store.Swap(t.Resource.Storage, written, next)
	}
}

// same reports whether a write changes nothing. It ignores the times in managedFields, or a repeated apply would count
// as a change.
func same(stored, next store.Object) bool {
	before, after := stored.GetManagedFields(), next.GetManagedFields()
	if len(before) != len(after) {
		return false
	}
	for _, entry := range after {
		if !slices.ContainsFunc(before, func(other metav1.ManagedFieldsEntry) bool {
			other.Time = entry.Time
			return equality.Semantic.DeepEqual(entry, other)
		}) {
			return false
		}
	}
	if len(after) > 0 {
		next.SetManagedFields(before)
		defer next.SetManagedFields(after)
	}
	return equality.Semantic.DeepEqual(stored, next)
}
