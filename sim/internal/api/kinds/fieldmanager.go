package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// FieldManagers returns a function for Resource.FieldManager, which builds the tracker of managedFields for each
// subresource.
func FieldManagers(r *Resource, types managedfields.TypeConverter) func(string) (*managedfields.FieldManager, error) {
	return func(subresource string) (*managedfields.FieldManager, error) {
		// Keep out of managedFields the fields that a write to this subresource cannot change.
		ignored := fieldpath.NewSet()
		switch {
		case subresource == "status" && r.Custom:
			ignored = fieldpath.NewSet(fieldpath.MakePathOrDie("spec"), fieldpath.MakePathOrDie("metadata"))
		case subresource == "status":
			ignored.Insert(fieldpath.MakePathOrDie("spec"))
		case slices.Contains(r.Subresources, "status"):
			ignored.Insert(fieldpath.MakePathOrDie("status"))
		}
		reset := map[fieldpath.APIVersion]fieldpath.Filter{}
		for _, v := range r.Versions {
			reset[fieldpath.APIVersion(v.GroupVersion().String())] = fieldpath.NewExcludeSetFilter(ignored)
		}
		construct := managedfields.NewDefaultFieldManager
		if r.Custom {
			construct = managedfields.NewDefaultCRDFieldManager
		}
		return construct(types, convertor{resource: r}, factory{r}, factory{r}, r.GroupVersionKind(), r.GroupVersion(), subresource, reset)
	}
}

type factory struct{ resource *Resource }

func (f factory) New(schema.GroupVersionKind) (runtime.Object, error) { return f.resource.New(), nil }

// Default does nothing. Package registry applies defaults after a server-side apply instead, because that step can fail
// and Default cannot return an error.
func (factory) Default(runtime.Object) {}

// convertor converts between the versions of a resource. The field manager uses none of the interface's other methods.
type convertor struct {
	runtime.ObjectConvertor
	resource *Resource
}

func (c convertor) ConvertToVersion(obj runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	kind := obj.GetObjectKind().GroupVersionKind()
	to, ok := target.(schema.GroupVersion)
	if !ok {
		return nil, runtime.NewNotRegisteredGVKErrForTarget(c.resource.Resource, kind, target)
	}
	// The field manager's own results are unstructured, even for a built-in kind.
	if generic, ok := obj.(*unstructured.Unstructured); ok && !c.resource.Custom {
		typed, err := Scheme().New(kind)
		if err != nil {
			return nil, err
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(generic.Object, typed); err != nil {
			return nil, err
		}
		obj = typed
	}
	return c.resource.Convert(obj.(store.Object), to)
}
