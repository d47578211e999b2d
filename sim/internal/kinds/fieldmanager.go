package kinds

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

// fieldManagers returns a value for Resource.FieldManager.
func fieldManagers(r *Resource, types managedfields.TypeConverter, convertor runtime.ObjectConvertor) func(string) (*managedfields.FieldManager, error) {
	return func(subresource string) (*managedfields.FieldManager, error) {
		// A writer does not come to own fields that its write cannot change.
		ignored := fieldpath.NewSet()
		switch {
		case subresource == "status" && r.Custom:
			ignored = fieldpath.NewSet(fieldpath.MakePathOrDie("spec"), fieldpath.MakePathOrDie("metadata"))
		case subresource == "status":
			ignored.Insert(fieldpath.MakePathOrDie("spec"))
		case slices.Contains(r.Subresources, "status"):
			ignored.Insert(fieldpath.MakePathOrDie("status"))
		}
		reset := map[fieldpath.APIVersion]fieldpath.Filter{
			fieldpath.APIVersion(r.GroupVersion().String()): fieldpath.NewExcludeSetFilter(ignored),
		}
		construct := managedfields.NewDefaultFieldManager
		if r.Custom {
			construct = managedfields.NewDefaultCRDFieldManager
		}
		return construct(types, convertor, factory{r}, factory{r}, r.GroupVersionKind(), r.GroupVersion(), subresource, reset)
	}
}

type factory struct{ resource *Resource }

func (f factory) New(schema.GroupVersionKind) (runtime.Object, error) { return f.resource.New(), nil }

// Default does nothing: the registry normalizes the result of an apply itself,
// as it can report an error.
func (factory) Default(runtime.Object) {}

// parsedTypes takes as long as the rest of a cluster's start, so it waits for
// the first write that is tracked.
var parsedTypes = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(Scheme())
})

type builtinTypes struct{}

func (builtinTypes) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if obj.GetObjectKind().GroupVersionKind().Group == Definitions.Group {
		// client-go has no schema for CRDs. Their lists are atomic, as deduced ones are.
		return managedfields.NewDeducedTypeConverter().ObjectToTyped(obj, options...)
	}
	return parsedTypes().ObjectToTyped(obj, options...)
}

func (builtinTypes) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value)
}

// relabeler converts between the versions of a custom resource, which differ
// only in apiVersion. The field manager uses no other method of the convertor.
type relabeler struct {
	runtime.ObjectConvertor
	versions []schema.GroupVersionKind
}

func (c relabeler) ConvertToVersion(obj runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	from := obj.GetObjectKind().GroupVersionKind()
	to, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{from})
	if !ok || !slices.Contains(c.versions, to) {
		return nil, runtime.NewNotRegisteredGVKErrForTarget("custom resources", from, target)
	}
	if to != from {
		obj = store.Copy(obj)
		obj.GetObjectKind().SetGroupVersionKind(to)
	}
	return obj, nil
}
