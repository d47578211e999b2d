// Package builtin describes the kinds that Kubernetes has built in, with one file for each API group. The core group is
// large enough to have a package of its own.
//
// The real defaults and validation live in k8s.io/kubernetes, which cannot be imported, so the ones that controllers
// commonly meet are written out here. To add some, give the kind a rules.Kind in its group's table.
package builtin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/core"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// groups lists the functions that return each API group's rules. A kind with no rules is stored without defaults or
// validation of its own.
var groups = []func() rules.Table{
	core.Group,
	admissionregistrationGroup,
	apiextensionsGroup,
	appsGroup,
	autoscalingGroup,
	batchGroup,
	coordinationGroup,
	eventsGroup,
	networkingGroup,
	policyGroup,
	rbacGroup,
	schedulingGroup,
	storageGroup,
}

// Resources returns the kinds of client-go's clientset, each at its newest version, and CustomResourceDefinition. The
// clientset is the only importable record of plurals and scopes: Pods(namespace) returns a client whose Create takes a
// Pod.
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
	crds := newBuiltin(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), kinds.Definitions.Resource, false)
	crds.Subresources = []string{"status"}
	newest[kinds.Definitions] = crds

	known := rules.Table{}
	for _, group := range groups {
		maps.Copy(known, group())
	}
	for name, r := range newest {
		k, ok := known[name.String()]
		if !ok {
			k = rules.Kind[store.Object]{StoredOnly: true}
		}
		k.Install(r)
	}
	return slices.SortedFunc(maps.Values(newest), kinds.DiscoveryOrder)
})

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
