// Package discovery serves the paths that describe the API server, to any authenticated user: its health, its version,
// its groups and resources, and OpenAPI.
package discovery

import (
	"encoding/json"
	"net/http"
	"runtime"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
)

// serverVersion is the Kubernetes release whose behaviour the simulator is tested against.
var serverVersion = version.Info{
	Major: "1", Minor: "34", GitVersion: "v1.34.3+sim",
	GoVersion: runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
}

func v1Kind(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

// Documents builds the discovery and OpenAPI documents for the resources in a catalog.
type Documents struct {
	Catalog *kinds.Catalog
	v2      swaggerCache
}

// Serve answers a request for a path that is not a resource. It returns an error only if it has sent nothing.
func (d *Documents) Serve(w http.ResponseWriter, r *http.Request) error {
	path := strings.TrimSuffix(r.URL.Path, "/")
	if r.Method != http.MethodGet {
		return registry.NoSuchPath()
	}
	if (path == "/api" || path == "/apis") && strings.Contains(r.Header.Get("Accept"), aggregatedType) {
		return d.serveAggregated(w, path == "/api")
	}
	switch path {
	case "/healthz", "/livez", "/readyz":
		send(w, "text/plain", []byte("ok"))
		return nil
	case "/version":
		return sendJSON(w, serverVersion)
	case "/api":
		return sendJSON(w, metav1.APIVersions{TypeMeta: v1Kind("APIVersions"), Versions: []string{"v1"}})
	case "/apis":
		return sendJSON(w, metav1.APIGroupList{TypeMeta: v1Kind("APIGroupList"), Groups: d.groups()})
	case "/openapi/v2":
		return d.serveOpenAPIV2(w, r)
	case "/openapi/v3":
		return d.serveOpenAPIIndex(w)
	}
	if rest, ok := strings.CutPrefix(path, "/openapi/v3"); ok {
		return serveOpenAPI(w, d.resourcesAt(rest))
	}
	if !strings.HasPrefix(path, "/api/") && !strings.HasPrefix(path, "/apis/") {
		return registry.NotSimulated("the path %s", r.URL.Path)
	}
	for _, group := range d.groups() {
		if path == "/apis/"+group.Name {
			group.TypeMeta = v1Kind("APIGroup")
			return sendJSON(w, group)
		}
	}
	resources := d.resourcesAt(path)
	if len(resources) == 0 {
		return registry.NoSuchPath()
	}
	list := metav1.APIResourceList{TypeMeta: v1Kind("APIResourceList"), GroupVersion: resources[0].GroupVersion().String()}
	for _, resource := range resources {
		list.APIResources = append(list.APIResources, discover(resource)...)
	}
	return sendJSON(w, list)
}

func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func (d *Documents) resourcesAt(path string) []*kinds.Resource {
	return slices.DeleteFunc(slices.Clone(d.Catalog.All()), func(r *kinds.Resource) bool { return pathOf(r.GroupVersion()) != path })
}

func (d *Documents) groups() []metav1.APIGroup {
	var groups []metav1.APIGroup
	for _, r := range d.Catalog.All() {
		if r.Group == "" {
			continue
		}
		v := metav1.GroupVersionForDiscovery{GroupVersion: r.GroupVersion().String(), Version: r.Version}
		i := slices.IndexFunc(groups, func(g metav1.APIGroup) bool { return g.Name == r.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, metav1.APIGroup{Name: r.Group, PreferredVersion: v})
		}
		if !slices.Contains(groups[i].Versions, v) {
			groups[i].Versions = append(groups[i].Versions, v)
		}
	}
	return groups
}

// discover returns the discovery entries of a resource and its subresources.
func discover(r *kinds.Resource) []metav1.APIResource {
	entries := []metav1.APIResource{{
		Name: r.Resource, SingularName: r.Singular, Kind: r.Kind, Namespaced: r.Namespaced,
		Verbs: r.Verbs(""), ShortNames: r.ShortNames, Categories: r.Categories,
	}}
	subresources := slices.Clone(r.Subresources)
	if r.Scale != nil {
		subresources = append(subresources, "scale")
	}
	for _, name := range subresources {
		kind := registry.Target{Resource: r, Subresource: name}.NewBody().GetObjectKind().GroupVersionKind()
		entry := metav1.APIResource{Name: r.Resource + "/" + name, Kind: kind.Kind, Namespaced: r.Namespaced, Verbs: r.Verbs(name)}
		if kind.GroupVersion() != r.GroupVersion() {
			entry.Group, entry.Version = kind.Group, kind.Version
		}
		entries = append(entries, entry)
	}
	return entries
}

func send(w http.ResponseWriter, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(body) // This fails only if the client has gone.
}

func sendJSON(w http.ResponseWriter, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		send(w, "application/json", body)
	}
	return err
}
