// Package openapi describes kinds in OpenAPI v3: built-in ones from their Go
// types, and custom ones from their structural schemas.
package openapi

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

const kindExtension = "x-kubernetes-group-version-kind"

// Schemas is a set of named schemas that refer only to each other.
type Schemas map[string]*spec.Schema

// AddType describes a built-in kind, and returns the name of its schema.
func (s Schemas) AddType(kind runtimeschema.GroupVersionKind, t reflect.Type) string {
	name := s.define(t)
	s[name].AddExtension(kindExtension, []any{kindValue(kind)})
	return name
}

// AddCustom describes a custom kind, and returns the name of its schema.
func (s Schemas) AddCustom(kind runtimeschema.GroupVersionKind, structural *schema.Structural) string {
	root := structural.ToKubeOpenAPI()
	s.addObjectFields(root, true)
	root.AddExtension(kindExtension, []any{kindValue(kind)})
	parts := strings.Split(kind.Group, ".")
	slices.Reverse(parts)
	name := strings.Join(append(parts, kind.Version, kind.Kind), ".")
	s[name] = root
	return name
}

// addObjectFields declares the fields that every resource has, embedded ones
// included, and that a CRD's schema may leave out.
func (s Schemas) addObjectFields(node *spec.Schema, root bool) {
	for name, property := range node.Properties {
		s.addObjectFields(&property, false)
		node.Properties[name] = property
	}
	if node.Items != nil && node.Items.Schema != nil {
		s.addObjectFields(node.Items.Schema, false)
	}
	if node.AdditionalProperties != nil && node.AdditionalProperties.Schema != nil {
		s.addObjectFields(node.AdditionalProperties.Schema, false)
	}
	if embedded, _ := node.Extensions.GetBool("x-kubernetes-embedded-resource"); root || embedded {
		s.addFields(node, reflect.TypeFor[metav1.PartialObjectMetadata]())
	}
}

func kindValue(kind runtimeschema.GroupVersionKind) map[string]any {
	return map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
}

func (s Schemas) define(t reflect.Type) string {
	name := util.ToRESTFriendlyName(t.PkgPath() + "." + t.Name())
	if _, ok := s[name]; ok {
		return name
	}
	node := &spec.Schema{}
	s[name] = node
	node.Description = docs(t)[""]
	if scalar, ok := reflect.New(t).Interface().(interface {
		OpenAPISchemaType() []string
		OpenAPISchemaFormat() string
	}); ok {
		node.Type, node.Format = scalar.OpenAPISchemaType(), scalar.OpenAPISchemaFormat()
		return name
	}
	node.Type = []string{"object"}
	s.addFields(node, t)
	return name
}

func (s Schemas) addFields(node *spec.Schema, t reflect.Type) {
	descriptions := docs(t)
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			s.addFields(node, field.Type)
		}
		if name == "" || name == "-" {
			continue
		}
		property := s.describe(field.Type)
		property.Description = descriptions[name]
		if strategy := field.Tag.Get("patchStrategy"); strategy != "" {
			property.AddExtension("x-kubernetes-patch-strategy", strategy)
		}
		if key := field.Tag.Get("patchMergeKey"); key != "" {
			property.AddExtension("x-kubernetes-patch-merge-key", key)
		}
		node.SetProperty(name, *property)
	}
}

func (s Schemas) describe(t reflect.Type) *spec.Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return s.describe(t.Elem())
	case reflect.Struct:
		// OpenAPI ignores fields beside a $ref, such as a description, so the reference is wrapped in allOf.
		return new(spec.Schema).WithAllOf(*reference(s.define(t)))
	case reflect.Map:
		return spec.MapProperty(s.describe(t.Elem()))
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return spec.StrFmtProperty("byte")
		}
		return spec.ArrayProperty(s.describe(t.Elem()))
	case reflect.Bool:
		return spec.BooleanProperty()
	case reflect.Int32:
		return spec.Int32Property()
	case reflect.Int, reflect.Int64:
		return spec.Int64Property()
	case reflect.Float64:
		return spec.Float64Property()
	default:
		return spec.StringProperty()
	}
}

func reference(name string) *spec.Schema { return spec.RefSchema("#/components/schemas/" + name) }

func docs(t reflect.Type) map[string]string {
	if documented, ok := reflect.New(t).Interface().(interface{ SwaggerDoc() map[string]string }); ok {
		return documented.SwaggerDoc()
	}
	return nil
}
