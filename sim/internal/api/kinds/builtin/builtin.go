// Package builtin describes the kinds that Kubernetes has built in, with one file for each API group. The largest groups
// are in the packages core and workload.
//
// The real defaults and validation live in k8s.io/kubernetes, which cannot be imported, so they are written out here,
// and package differential compares them with a real API server's. To add some, give the Go type an entry in its
// group's table.
package builtin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/core"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/workload"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// groups lists the functions that return each API group's rules. A kind with no rules is stored without defaults or
// validation of its own.
var groups = []func() rules.Group{
	core.Group,
	workload.AppsGroup,
	workload.BatchGroup,
	admissionregistrationGroup,
	apiextensionsGroup,
	apiregistrationGroup,
	autoscalingGroup,
	certificatesGroup,
	coordinationGroup,
	discoveryGroup,
	eventsGroup,
	networkingGroup,
	nodeGroup,
	policyGroup,
	rbacGroup,
	schedulingGroup,
	storageGroup,
}

// Resources returns the kinds of client-go's clientset, each at its newest version, and three more: the
// CustomResourceDefinition, the APIService, and the HorizontalPodAutoscaler at autoscaling/v1. The clientset is the only
// importable record of plurals and scopes: Pods(namespace) returns a client whose Create takes a Pod.
var Resources = sync.OnceValue(func() []*kinds.Resource {
	newest := map[schema.GroupResource]*kinds.Resource{}
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		if group.Name == "Discovery" || group.Name == "ExtensionsV1beta1" {
			continue // The kinds of the extensions group have all moved to other groups.
		}
		for getter := range group.Type.Out(0).Methods() {
			client := getter.Type.Out(0)
			create, ok := client.MethodByName("Create")
			if !ok {
				continue
			}
			r := newBuiltin(create.Type.In(1).Elem(), strings.ToLower(getter.Name), getter.Type.NumIn() == 1)
			_, stored := client.MethodByName("Get")
			r.Review = !stored
			if _, ok := client.MethodByName("UpdateStatus"); ok {
				r.Subresources = []string{"status"}
			}
			if other, ok := newest[r.GroupResource()]; !ok || version.CompareKubeAwareVersionStrings(r.Version, other.Version) > 0 {
				newest[r.GroupResource()] = r
			}
		}
	}
	all := slices.Collect(maps.Values(newest))
	for _, r := range []*kinds.Resource{
		newBuiltin(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), kinds.Definitions.Resource, false),
		newBuiltin(reflect.TypeFor[apiregistrationv1.APIService](), "apiservices", false),
		newBuiltin(reflect.TypeFor[autoscalingv1.HorizontalPodAutoscaler](), "horizontalpodautoscalers", true),
	} {
		r.Subresources = []string{"status"}
		all = append(all, r)
	}
	install(all)
	slices.SortFunc(all, kinds.DiscoveryOrder)
	return all
})

// install gives each resource the rules of its group. Rules under a name with a version apply to that version alone.
func install(all []*kinds.Resource) {
	known, entries := rules.Kinds{}, []check.Entry{check.Selectors}
	for _, get := range groups {
		group := get()
		maps.Copy(known, group.Kinds)
		entries = append(entries, group.Types...)
	}
	table := check.NewTable(entries)
	for _, r := range all {
		name := r.GroupResource().String()
		k, ok := known[name+"/"+r.Version]
		if !ok {
			k, ok = known[name]
		}
		if !ok {
			k = rules.StoredOnly()
		}
		k.Install(r, table)
	}
	for _, r := range all {
		for _, other := range all {
			if other.Storage == r.Storage {
				r.Versions = append(r.Versions, other)
			}
		}
	}
}

func newBuiltin(t reflect.Type, plural string, namespaced bool) *kinds.Resource {
	gvks, _, err := kinds.Scheme().ObjectKinds(reflect.New(t).Interface().(runtime.Object))
	utilruntime.Must(err)
	kind := gvks[0]
	name := kind.GroupVersion().WithResource(plural)
	return &kinds.Resource{
		GroupVersionResource: name,
		Kind:                 kind.Kind,
		ListKind:             kind.Kind + "List",
		Singular:             strings.ToLower(kind.Kind),
		Namespaced:           namespaced,
		Storage:              name.GroupResource(),
		ToStorage:            kinds.Unchanged,
		FromStorage:          kinds.Unchanged,
		New: func() store.Object {
			obj := reflect.New(t).Interface().(store.Object)
			obj.GetObjectKind().SetGroupVersionKind(kind)
			return obj
		},
		NewList: func() runtime.Object {
			listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
			list, err := kinds.Scheme().New(listKind)
			utilruntime.Must(err)
			list.GetObjectKind().SetGroupVersionKind(listKind)
			return list
		},
		Describe: func(s openapi.Schemas) string { return s.AddType(kind, t) },
	}
}
