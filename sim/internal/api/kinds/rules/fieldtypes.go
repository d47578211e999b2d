package rules

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
)

// parsedTypes parses the schemas of the built-in kinds. That takes as long as the rest of a cluster's start, so it is
// put off until the first write that needs managedFields.
var parsedTypes = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(kinds.Scheme())
})

type builtinTypes struct{}

func (builtinTypes) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if obj.GetObjectKind().GroupVersionKind().Group == kinds.Definitions.Group {
		// client-go has no schema for CRDs. Their lists are atomic, as deduced ones are.
		return managedfields.NewDeducedTypeConverter().ObjectToTyped(obj, options...)
	}
	return parsedTypes().ObjectToTyped(obj, options...)
}

func (builtinTypes) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value)
}
