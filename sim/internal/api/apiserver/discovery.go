package apiserver

import (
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

// serverVersion is the release whose behaviour the simulator is tested against.
var serverVersion = version.Info{
	Major: "1", Minor: "34", GitVersion: "v1.34.3+sim",
	GoVersion: runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
}

func v1Kind(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

// serveDocument serves the paths that are no resources, to any known user.
func (s *Server) serveDocument(w http.ResponseWriter, r *http.Request, path string) error {
	if r.Method != http.MethodGet {
		return errNoSuchPath()
	}
	switch path {
	case "/healthz", "/livez", "/readyz":
		send(w, http.StatusOK, "text/plain", []byte("ok"))
		return nil
	case "/version":
		return sendJSON(w, http.StatusOK, serverVersion)
	case "/api":
		return sendJSON(w, http.StatusOK, metav1.APIVersions{TypeMeta: v1Kind("APIVersions"), Versions: []string{"v1"}})
	case "/apis":
		return sendJSON(w, http.StatusOK, metav1.APIGroupList{TypeMeta: v1Kind("APIGroupList"), Groups: s.groups()})
	case "/openapi/v2":
		return serveOpenAPIV2(w, r)
	case "/openapi/v3":
		return s.serveOpenAPIIndex(w)
	}
	if rest, ok := strings.CutPrefix(path, "/openapi/v3"); ok {
		return serveOpenAPI(w, s.resourcesAt(rest))
	}
	if !strings.HasPrefix(path, "/api/") && !strings.HasPrefix(path, "/apis/") {
		return registry.NotSimulated("the path %s", r.URL.Path)
	}
	for _, group := range s.groups() {
		if path == "/apis/"+group.Name {
			group.TypeMeta = v1Kind("APIGroup")
			return sendJSON(w, http.StatusOK, group)
		}
	}
	resources := s.resourcesAt(path)
	if len(resources) == 0 {
		return errNoSuchPath()
	}
	list := metav1.APIResourceList{TypeMeta: v1Kind("APIResourceList"), GroupVersion: resources[0].GroupVersion().String()}
	for _, resource := range resources {
		list.APIResources = append(list.APIResources, discover(resource)...)
	}
	return sendJSON(w, http.StatusOK, list)
}

func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func (s *Server) resourcesAt(path string) []*kinds.Resource {
	return slices.DeleteFunc(slices.Clone(s.Catalog.All()), func(r *kinds.Resource) bool { return pathOf(r.GroupVersion()) != path })
}

func (s *Server) groups() []metav1.APIGroup {
	var groups []metav1.APIGroup
	for _, r := range s.Catalog.All() {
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

// discover lists a resource and its subresources.
func discover(r *kinds.Resource) []metav1.APIResource {
	entries := []metav1.APIResource{{
		Name: r.Resource, SingularName: r.Singular, Kind: r.Kind, Namespaced: r.Namespaced,
		Verbs: verbs(r, ""), ShortNames: r.ShortNames, Categories: r.Categories,
	}}
	subresources := slices.Clone(r.Subresources)
	if r.Scale != nil {
		subresources = append(subresources, "scale")
	}
	for _, name := range subresources {
		kind := registry.Target{Resource: r, Subresource: name}.NewBody().GetObjectKind().GroupVersionKind()
		entry := metav1.APIResource{Name: r.Resource + "/" + name, Kind: kind.Kind, Namespaced: r.Namespaced, Verbs: verbs(r, name)}
		if kind.GroupVersion() != r.GroupVersion() {
			entry.Group, entry.Version = kind.Group, kind.Version
		}
		entries = append(entries, entry)
	}
	return entries
}
