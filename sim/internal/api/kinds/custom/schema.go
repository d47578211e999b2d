package custom

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// customSchema applies the schema of one version of a CRD to objects. The CRD has passed validation, which builds the
// schema in the same way, so building it here cannot fail.
type customSchema struct {
	kind       schema.GroupVersionKind
	structural *structuralschema.Structural
	// strategies returns the validation of the object and of its status. It compiles the CEL rules at the first call,
	// which is the first write.
	strategies func() (main, status rest.RESTCreateUpdateStrategy)
}

func newCustomSchema(d crd, v apiextensionsv1.CustomResourceDefinitionVersion) *customSchema {
	var props apiextensions.JSONSchemaProps
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, &props, nil))
	structural, err := structuralschema.NewStructural(&props)
	utilruntime.Must(err)
	utilruntime.Must(defaulting.PruneDefaults(structural))
	var subresources apiextensions.CustomResourceSubresources
	if v.Subresources != nil {
		utilruntime.Must(apiextensionsv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources(v.Subresources, &subresources, nil))
	}

	s := &customSchema{kind: schema.GroupVersionKind{Group: d.Spec.Group, Version: v.Name, Kind: d.Spec.Names.Kind}, structural: structural}
	s.strategies = sync.OnceValues(func() (rest.RESTCreateUpdateStrategy, rest.RESTCreateUpdateStrategy) {
		validator, _, err := validation.NewSchemaValidator(&props)
		utilruntime.Must(err)
		var statusValidator validation.SchemaValidator
		if status, ok := props.Properties["status"]; ok {
			statusValidator, _, err = validation.NewSchemaValidator(&status)
			utilruntime.Must(err)
		}
		main := customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), d.Spec.Scope == apiextensionsv1.NamespaceScoped,
			s.kind, validator, statusValidator, structural, subresources.Status, subresources.Scale, nil)
		return main, customresource.NewStatusStrategy(main)
	})
	return s
}

func (s *customSchema) strategy(subresource string) rest.RESTCreateUpdateStrategy {
	main, status := s.strategies()
	if subresource == "status" {
		return status
	}
	return main
}

func (s *customSchema) normalize(obj store.Object) ([]string, error) {
	content := obj.(*unstructured.Unstructured).Object
	unknown := pruning.PruneWithOptions(content, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(content, s.structural)
	invalid, unknownMetadata := objectmeta.CoerceWithOptions(nil, content, s.structural, true, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if invalid != nil {
		return nil, invalid
	}
	defaulting.Default(content, s.structural)
	return append(unknown, unknownMetadata...), nil
}

// adopt returns a copy of obj in this schema's API version, pruned and defaulted again, so that a change to the CRD
// also applies to objects that are already stored.
func (s *customSchema) adopt(obj store.Object) store.Object {
	adopted := obj.(*unstructured.Unstructured).DeepCopy()
	adopted.SetGroupVersionKind(s.kind)
	pruning.Prune(adopted.Object, s.structural, true)
	defaulting.Default(adopted.Object, s.structural)
	return adopted
}
