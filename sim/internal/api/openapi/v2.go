package openapi

import (
	"maps"
	"path"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Swagger returns the document in OpenAPI v2. That cannot say all that v3 can, so a schema is loosened wherever a
// client would otherwise refuse what the server accepts.
func (d *Document) Swagger(serverVersion string) *spec.Swagger {
	out := &spec.Swagger{SwaggerProps: spec.SwaggerProps{
		Swagger: "2.0", Info: d.Spec(serverVersion).Info, Definitions: spec.Definitions{}, Paths: &spec.Paths{Paths: map[string]spec.PathItem{}},
	}}
	for name, s := range d.Schemas {
		out.Definitions[name] = toV2(*s)
	}
	for name, item := range d.paths {
		patch := &spec.Operation{VendorExtensible: item.Patch.VendorExtensible}
		patch.Consumes = slices.Sorted(maps.Keys(item.Patch.RequestBody.Content))
		patch.Responses = &spec.Responses{ResponsesProps: spec.ResponsesProps{StatusCodeResponses: map[int]spec.Response{200: {ResponseProps: spec.ResponseProps{Description: "OK"}}}}}
		for _, p := range item.Patch.Parameters {
			patch.Parameters = append(patch.Parameters, spec.Parameter{ParamProps: spec.ParamProps{Name: p.Name, In: p.In}, SimpleSchema: spec.SimpleSchema{Type: "string"}})
		}
		out.Paths.Paths[name] = spec.PathItem{PathItemProps: spec.PathItemProps{Patch: patch}}
	}
	return out
}

func toV2(s spec.Schema) spec.Schema {
	if len(s.AllOf) == 1 && s.AllOf[0].Ref.String() != "" {
		s.Ref = spec.MustCreateRef("#/definitions/" + path.Base(s.AllOf[0].Ref.String()))
	}
	if open, _ := s.Extensions.GetBool("x-kubernetes-preserve-unknown-fields"); open || s.Nullable {
		if s.Items, s.Properties = nil, nil; s.Nullable || s.Type.Contains("array") {
			s.Type = nil
		}
	}
	s.AllOf, s.AnyOf, s.OneOf, s.Not, s.Nullable = nil, nil, nil, nil, false
	s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool { return s.Properties[name].Nullable || s.Properties[name].Default != nil })
	s.Properties = maps.Clone(s.Properties)
	for name, property := range s.Properties {
		s.Properties[name] = toV2(property)
	}
	if s.Items != nil && s.Items.Schema != nil {
		s.Items = &spec.SchemaOrArray{Schema: new(toV2(*s.Items.Schema))}
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		s.AdditionalProperties = &spec.SchemaOrBool{Allows: true, Schema: new(toV2(*s.AdditionalProperties.Schema))}
	}
	return s
}
