package discovery

import (
	"net/http"
	"strings"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
)

func (d documents) serveOpenAPIIndex(w http.ResponseWriter) error {
	type entry struct {
		URL string `json:"serverRelativeURL"`
	}
	paths := map[string]entry{}
	for _, r := range d.catalog.All() {
		path := pathOf(r.GroupVersion())
		paths[path[1:]] = entry{"/openapi/v3" + path}
	}
	return sendJSON(w, map[string]any{"paths": paths})
}

// serveOpenAPI describes the resources of one group version.
func serveOpenAPI(w http.ResponseWriter, resources []*kinds.Resource) error {
	if len(resources) == 0 {
		return registry.NoSuchPath()
	}
	document := openapi.NewDocument()
	for _, r := range resources {
		path := pathOf(r.GroupVersion())
		if r.Namespaced {
			path += "/namespaces/{namespace}"
		}
		document.AddResource(path+"/"+r.Resource+"/{name}", r.GroupVersionKind(), r.Describe(document.Schemas), r.PatchTypes())
	}
	return sendJSON(w, document.Spec(serverVersion.GitVersion))
}

// serveOpenAPIV2 serves an OpenAPI v2 document with no schemas. kubectl asks for it when a file holds a List, and then
// leaves validation to the server.
func serveOpenAPIV2(w http.ResponseWriter, r *http.Request) error {
	if !strings.Contains(r.Header.Get("Accept"), "protobuf") {
		return sendJSON(w, map[string]any{
			"swagger": "2.0", "info": map[string]string{"title": "Kubernetes", "version": serverVersion.GitVersion}, "paths": struct{}{},
		})
	}
	body, err := proto.Marshal(&openapiv2.Document{Swagger: "2.0", Info: &openapiv2.Info{Title: "Kubernetes", Version: serverVersion.GitVersion}})
	if err == nil {
		send(w, "application/com.github.proto-openapi.spec.v2.v1.0+protobuf", body)
	}
	return err
}
