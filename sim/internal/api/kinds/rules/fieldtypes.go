package rules

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
)

// parsedTypes parses the schemas of the built-in kinds on first use. Parsing takes as long as all the rest of the
// simulator's startup, so it is deferred until the first write that needs managedFields.
var parsedTypes = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(kinds.Scheme())
})

type builtinTypes struct{}

func (builtinTypes) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if group := obj.GetObjectKind().GroupVersionKind().Group; group == kinds.Definitions.Group || group == apiregistrationv1.GroupName {
		// client-go has no schema for these two kinds, so one is deduced from the object. A deduced schema treats every
		// list as atomic, which is right for their specs.
		return managedfields.NewDeducedTypeConverter().ObjectToTyped(obj, options...)
	}
	return parsedTypes().ObjectToTyped(obj, options...)
}

func (builtinTypes) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value)
}
