// Package registry implements the API's verbs. It takes a decoded request through field management, admission and
// validation to the store.
package registry

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// maxObjectBytes is the default request limit of the etcd behind a real server.
const maxObjectBytes = 1536 << 10

// errRaced means that another request changed the object after this one read it and before it could write.
var errRaced = errors.New("the object changed meanwhile")

// Registry implements the API verbs on one store. It holds no lock while admission runs: a write that loses a race
// starts over. Its methods take ownership of the objects that they are given, return objects that must not be modified,
// and expect the request's user and namespace in their context.
type Registry struct {
	store     *store.Store
	catalog   *kinds.Catalog
	admission *admission.Chain
	tracking  atomic.Bool
}

// New returns a registry that does not record managedFields until TrackFields is called.
func New(s *store.Store, catalog *kinds.Catalog, chain *admission.Chain) *Registry {
	return &Registry{store: s, catalog: catalog, admission: chain}
}

// TrackFields gives managedFields to the objects created from now on. The objects that the simulator creates at startup
// have none, so that startup need not parse every built-in schema.
func (r *Registry) TrackFields() { r.tracking.Store(true) }

// Target is the resource, and the object or subresource, that a request's URL names.
type Target struct {
	Resource                     *kinds.Resource
	Namespace, Name, Subresource string
	// Author is who makes the request. It may be nil.
	Author *store.Author
}

func (t Target) key() store.Key { return store.Key{Namespace: t.Namespace, Name: t.Name} }

func (t Target) notFound() error { return apierrors.NewNotFound(t.Resource.GroupResource(), t.Name) }

func (t Target) conflict(format string, args ...any) error {
	return apierrors.NewConflict(t.Resource.GroupResource(), t.Name, fmt.Errorf(format, args...))
}

// checkName refuses a body that names another object than the URL does.
func (t Target) checkName(obj store.Object) error {
	if obj.GetName() != t.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), t.Name))
	}
	return nil
}

func (t Target) admissionRequest(ctx context.Context, operation admissionv1.Operation, obj, old store.Object, options runtime.Object, dryRun []string) *admission.Request {
	user, _ := request.UserFrom(ctx)
	return &admission.Request{
		Operation: operation, Resource: t.Resource, Subresource: t.Subresource, Namespace: t.Namespace, Name: t.Name,
		Object: obj, Old: old, Options: options, DryRun: len(dryRun) > 0, User: user,
	}
}

// Get returns an object, or its scale.
func (r *Registry) Get(t Target) (store.Object, error) {
	stored := r.store.Get(t.Resource.Storage, t.key())
	if stored == nil {
		return nil, t.notFound()
	}
	obj, err := t.Resource.FromStorage(stored)
	if err == nil && t.Subresource == "scale" {
		return scaleOf(t.Resource, obj)
	}
	return obj, err
}

// retry calls attempt again for as long as it fails with errRaced, which means that a concurrent write got in first.
func retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	for {
		result, err := attempt()
		if !errors.Is(err, errRaced) {
			return result, err
		}
		if err := ctx.Err(); err != nil {
			return result, err
		}
	}
}

// storable returns obj as a real API server would return it after storing it: times in whole seconds, quantities in
// canonical form, and nil for empty lists. It shares no memory with obj.
func storable(resource *kinds.Resource, obj store.Object) (store.Object, error) {
	type message interface {
		Marshal() ([]byte, error)
		Unmarshal([]byte) error
	}
	decoded := resource.New()
	var data []byte
	var err error
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		if data, err = custom.MarshalJSON(); err == nil {
			err = decoded.(*unstructured.Unstructured).UnmarshalJSON(data)
		}
	} else if data, err = obj.(message).Marshal(); err == nil {
		err = decoded.(message).Unmarshal(data)
	}
	if err != nil {
		return nil, err
	}
	if len(data) > maxObjectBytes {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("an object may take at most %d bytes", maxObjectBytes))
	}
	if _, err := resource.Normalize(decoded); err != nil {
		return nil, err
	}
	return resource.ToStorage(decoded)
}

// recordUpdate makes manager the owner of the fields in which obj differs from old.
func (r *Registry) recordUpdate(t Target, old, obj store.Object, manager string) (store.Object, error) {
	if !r.tracking.Load() {
		return obj, nil
	}
	fields, err := t.Resource.FieldManager(t.Subresource)
	if err != nil {
		return nil, err
	}
	recorded, err := fields.Update(old, obj, manager)
	if err != nil {
		// The object does not fit its schema. Validation will report that with a better message.
		obj.SetManagedFields(old.GetManagedFields())
		return obj, nil
	}
	return recorded.(store.Object), nil
}
