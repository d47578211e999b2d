package openapi

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Document is the OpenAPI v3 document of one API group version. Its paths hold only what kubectl reads from them: which
// kind a resource has, which patch types it takes, and that the server validates fields.
type Document struct {
	Schemas Schemas
	paths   map[string]*spec3.Path
}

// NewDocument returns an empty document.
func NewDocument() *Document {
	return &Document{Schemas: Schemas{}, paths: map[string]*spec3.Path{}}
}

// AddResource describes the path of one object, whose schema has the given name.
func (d *Document) AddResource(path string, kind schema.GroupVersionKind, schemaName string, patchTypes []string) {
	get := operation("get", kind, schemaName)
	patch := operation("patch", kind, schemaName)
	for _, name := range []string{"dryRun", "fieldManager", "fieldValidation"} {
		patch.Parameters = append(patch.Parameters, &spec3.Parameter{
			ParameterProps: spec3.ParameterProps{Name: name, In: "query", Schema: spec.StringProperty()},
		})
	}
	patch.RequestBody = &spec3.RequestBody{}
	patch.RequestBody.Content = map[string]*spec3.MediaType{}
	for _, patchType := range patchTypes {
		patch.RequestBody.Content[patchType] = &spec3.MediaType{}
	}
	d.paths[path] = &spec3.Path{PathProps: spec3.PathProps{Get: get, Patch: patch}}
}

func operation(action string, kind schema.GroupVersionKind, schemaName string) *spec3.Operation {
	ok := &spec3.Response{ResponseProps: spec3.ResponseProps{
		Description: "OK",
		Content: map[string]*spec3.MediaType{
			"application/json": {MediaTypeProps: spec3.MediaTypeProps{Schema: reference(schemaName)}},
		},
	}}
	op := &spec3.Operation{}
	op.Responses = &spec3.Responses{ResponsesProps: spec3.ResponsesProps{StatusCodeResponses: map[int]*spec3.Response{200: ok}}}
	op.AddExtension("x-kubernetes-action", action)
	op.AddExtension(kindExtension, kindValue(kind))
	return op
}

// Spec returns the document in a form that marshals as JSON.
func (d *Document) Spec(serverVersion string) *spec3.OpenAPI {
	return &spec3.OpenAPI{
		Version:    "3.0.0",
		Info:       &spec.Info{InfoProps: spec.InfoProps{Title: "Kubernetes", Version: serverVersion}},
		Paths:      &spec3.Paths{Paths: d.paths},
		Components: &spec3.Components{Schemas: d.Schemas},
	}
}
