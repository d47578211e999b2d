package discovery

import (
	"encoding/json"
	"net/http"
	"path"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
)

// aggregatedType is the media type in which one response describes every resource of many groups.
const aggregatedType = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// serveAggregated describes the core group, or else all the others.
func (d *Documents) serveAggregated(w http.ResponseWriter, core bool) error {
	list := apidiscoveryv2.APIGroupDiscoveryList{TypeMeta: metav1.TypeMeta{APIVersion: apidiscoveryv2.SchemeGroupVersion.String(), Kind: "APIGroupDiscoveryList"}}
	groups := []metav1.APIGroup{{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}}
	if !core {
		groups = d.groups()
	}
	for _, group := range groups {
		item := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: group.Name}}
		for _, v := range group.Versions {
			version := apidiscoveryv2.APIVersionDiscovery{Version: v.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
			for _, r := range d.resourcesAt(pathOf(schema.GroupVersion{Group: group.Name, Version: v.Version})) {
				version.Resources = append(version.Resources, aggregate(r))
			}
			item.Versions = append(item.Versions, version)
		}
		list.Items = append(list.Items, item)
	}
	body, err := json.Marshal(list)
	if err == nil {
		send(w, aggregatedType, body)
	}
	return err
}

func aggregate(r *kinds.Resource) apidiscoveryv2.APIResourceDiscovery {
	entry := apidiscoveryv2.APIResourceDiscovery{
		Resource: r.Resource, SingularResource: r.Singular, ResponseKind: new(metav1.GroupVersionKind(r.GroupVersionKind())),
		Scope: apidiscoveryv2.ScopeCluster, Verbs: r.Verbs(""), ShortNames: r.ShortNames, Categories: r.Categories,
	}
	if r.Namespaced {
		entry.Scope = apidiscoveryv2.ScopeNamespace
	}
	for _, sub := range discover(r)[1:] {
		entry.Subresources = append(entry.Subresources, apidiscoveryv2.APISubresourceDiscovery{
			Subresource: path.Base(sub.Name), Verbs: sub.Verbs, ResponseKind: &metav1.GroupVersionKind{Group: sub.Group, Version: sub.Version, Kind: sub.Kind},
		})
	}
	return entry
}
