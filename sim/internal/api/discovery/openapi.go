package discovery

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
)

func (d *Documents) serveOpenAPIIndex(w http.ResponseWriter) error {
	type entry struct {
		URL string `json:"serverRelativeURL"`
	}
	paths := map[string]entry{}
	for _, r := range d.Catalog.All() {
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
	return sendJSON(w, describe(resources).Spec(serverVersion.GitVersion))
}

func describe(resources []*kinds.Resource) *openapi.Document {
	document := openapi.NewDocument()
	for _, r := range resources {
		path := pathOf(r.GroupVersion())
		if r.Namespaced {
			path += "/namespaces/{namespace}"
		}
		document.AddResource(path+"/"+r.Resource+"/{name}", r.GroupVersionKind(), r.Describe(document.Schemas), r.PatchTypes())
	}
	return document
}

// swaggerCache holds the OpenAPI v2 document of a set of resources, since it takes a second to make.
type swaggerCache struct {
	mu             sync.Mutex
	resources      []*kinds.Resource
	json, protobuf []byte
}

func (c *swaggerCache) get(resources []*kinds.Resource, asProtobuf bool) (_ []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.resources, resources) {
		if c.json, err = json.Marshal(describe(resources).Swagger(serverVersion.GitVersion)); err != nil {
			return nil, err
		}
		c.resources, c.protobuf = resources, nil
	}
	if !asProtobuf {
		return c.json, nil
	}
	if c.protobuf == nil {
		document, err := openapiv2.ParseDocument(c.json)
		if err != nil {
			return nil, err
		}
		c.protobuf, err = proto.Marshal(document)
		return c.protobuf, err
	}
	return c.protobuf, nil
}

func (d *Documents) serveOpenAPIV2(w http.ResponseWriter, r *http.Request) error {
	mediaType, asProtobuf := "application/json", strings.Contains(r.Header.Get("Accept"), "protobuf")
	if asProtobuf {
		mediaType = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"
	}
	body, err := d.v2.get(d.Catalog.All(), asProtobuf)
	if err == nil {
		send(w, mediaType, body)
	}
	return err
}
