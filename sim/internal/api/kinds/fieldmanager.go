package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// FieldManagers returns a function for Resource.FieldManager, which builds the tracker of managedFields for each
// subresource.
func FieldManagers(r *Resource, types managedfields.TypeConverter, convertor runtime.ObjectConvertor) func(string) (*managedfields.FieldManager, error) {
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

// Default does nothing. Package registry applies defaults after a server-side apply instead, because that step can fail
// and Default cannot return an error.
func (factory) Default(runtime.Object) {}
