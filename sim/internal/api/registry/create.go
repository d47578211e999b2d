package registry

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// nameAttempts is how many generated names are tried before giving up.
const nameAttempts = 8

// Create stores a new object.
func (r *Registry) Create(ctx context.Context, t Target, obj store.Object, options metav1.CreateOptions) (store.Object, error) {
	if err := rest.EnsureObjectNamespaceMatchesRequestNamespace(t.Namespace, obj); err != nil {
		return nil, err
	}
	rest.WipeObjectMetaSystemFields(obj)
	obj, err := r.recordUpdate(t, t.Resource.New(), obj, options.FieldManager)
	if err != nil {
		return nil, err
	}
	if obj.GetResourceVersion() != "" && len(options.DryRun) == 0 {
		return nil, errors.New("resourceVersion should not be set on objects to be created")
	}
	return r.create(ctx, t, obj, options)
}

// create admits, validates and stores a new object, whose managedFields must already be up to date.
func (r *Registry) create(ctx context.Context, t Target, obj store.Object, options metav1.CreateOptions) (store.Object, error) {
	t.Name = obj.GetName()
	req := t.admissionRequest(ctx, admissionv1.Create, obj, nil, &options, options.DryRun)
	if err := r.admission.Mutate(ctx, req); err != nil {
		return nil, err
	}
	obj = req.Object
	strategy := t.Resource.Strategy("")
	rest.WipeObjectMetaSystemFields(obj)
	rest.FillObjectMetaSystemFields(obj)
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		for range nameAttempts {
			obj.SetName(strategy.GenerateName(obj.GetGenerateName()))
			if r.store.Get(t.Resource.Storage, store.KeyOf(obj)) == nil {
				break
			}
		}
	}
	t.Name, req.Name = obj.GetName(), obj.GetName()
	if err := rest.BeforeCreate(strategy, ctx, obj); err != nil {
		return nil, err
	}
	if err := r.admission.Validate(ctx, req); err != nil {
		return nil, err
	}
	stored, err := storable(t.Resource, obj)
	if err != nil {
		return nil, err
	}
	if t.Resource.Warning != "" {
		warning.AddWarning(ctx, "", t.Resource.Warning)
	}
	return retry(ctx, func() (store.Object, error) {
		if holder := r.store.Get(t.Resource.Storage, t.key()); holder != nil {
			taken := apierrors.NewAlreadyExists(t.Resource.GroupResource(), t.Name)
			if holder.GetDeletionTimestamp() != nil {
				taken.ErrStatus.Message = "object is being deleted: " + taken.ErrStatus.Message
			}
			return nil, taken
		}
		if !req.DryRun && !r.store.SwapAs(t.Author, t.Resource.Storage, nil, stored) {
			return nil, errRaced
		}
		r.establish(t, stored)
		return t.Resource.FromStorage(stored)
	})
}
