package kinds

import (
	"fmt"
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

	"github.com/holdfast-etcd/holdfast/sim/internal/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

// builtins are the kinds of client-go's clientset, each at its newest version,
// and CustomResourceDefinition. The clientset is the only importable record of
// plurals and scopes: Pods(namespace) returns a client whose Create takes a Pod.
var builtins = sync.OnceValue(func() []*Resource {
	newest := map[schema.GroupResource]*Resource{}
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
	crds := newBuiltin(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition](), Definitions.Resource, false)
	crds.Subresources = []string{"status"}
	newest[Definitions] = crds

	known := knownRules()
	for name, r := range newest {
		k, ok := known[name.String()]
		if !ok {
			k = rules[store.Object]{inert: true}
		}
		k.install(r)
	}
	return slices.SortedFunc(maps.Values(newest), discoveryOrder)
})

func newBuiltin(t reflect.Type, plural string, namespaced bool) *Resource {
	gvks, _, err := Scheme().ObjectKinds(reflect.New(t).Interface().(runtime.Object))
	utilruntime.Must(err)
	kind := gvks[0]
	name := kind.GroupVersion().WithResource(plural)
	return &Resource{
		GroupVersionResource: name,
		Kind:                 kind.Kind,
		ListKind:             kind.Kind + "List",
		Singular:             strings.ToLower(kind.Kind),
		Namespaced:           namespaced,
		Storage:              name.GroupResource(),
		ToStorage:            unchanged,
		FromStorage:          unchanged,
		New: func() store.Object {
			obj := reflect.New(t).Interface().(store.Object)
			obj.GetObjectKind().SetGroupVersionKind(kind)
			return obj
		},
		NewList: func() runtime.Object {
			listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
			list, err := Scheme().New(listKind)
			utilruntime.Must(err)
			list.GetObjectKind().SetGroupVersionKind(listKind)
			return list
		},
		Describe: func(s openapi.Schemas) string { return s.AddType(kind, t) },
	}
}

type installer interface{ install(*Resource) }

// knownRules are the kinds with rules of their own. Any other is only stored.
func knownRules() map[string]installer {
	type plain = rules[store.Object]
	inert := func(shortNames ...string) plain { return plain{inert: true, shortNames: shortNames} }
	workload := func(shortName string) plain {
		return plain{inert: true, shortNames: []string{shortName}, inAll: true, generation: true}
	}
	return map[string]installer{
		"configmaps":             configMapRules(),
		"events":                 eventRules(),
		"events.events.k8s.io":   newEventRules(),
		"namespaces":             namespaceRules(),
		"nodes":                  nodeRules(),
		"persistentvolumeclaims": claimRules(),
		"persistentvolumes":      volumeRules(),
		"pods":                   podRules(),
		"podtemplates":           plain{},
		"resourcequotas":         quotaRules(),
		"secrets":                secretRules(),
		"serviceaccounts":        plain{shortNames: []string{"sa"}},
		"services":               serviceRules(),

		"controllerrevisions.apps":          plain{},
		"deployments.apps":                  deploymentRules(),
		"replicasets.apps":                  replicaSetRules(),
		"statefulsets.apps":                 statefulSetRules(),
		"jobs.batch":                        jobRules(),
		"leases.coordination.k8s.io":        leaseRules(),
		"poddisruptionbudgets.policy":       budgetRules(),
		"priorityclasses.scheduling.k8s.io": plain{shortNames: []string{"pc"}},
		"storageclasses.storage.k8s.io":     storageClassRules(),
		Definitions.String():                definitionRules(),

		"roles.rbac.authorization.k8s.io":               roleRules(),
		"clusterroles.rbac.authorization.k8s.io":        clusterRoleRules(),
		"rolebindings.rbac.authorization.k8s.io":        roleBindingRules(),
		"clusterrolebindings.rbac.authorization.k8s.io": clusterRoleBindingRules(),

		"mutatingwebhookconfigurations.admissionregistration.k8s.io":     mutatingWebhookRules(),
		"validatingwebhookconfigurations.admissionregistration.k8s.io":   validatingWebhookRules(),
		"validatingadmissionpolicies.admissionregistration.k8s.io":       policyRules(),
		"validatingadmissionpolicybindings.admissionregistration.k8s.io": policyBindingRules(),

		"cronjobs.batch":                       workload("cj"),
		"daemonsets.apps":                      workload("ds"),
		"horizontalpodautoscalers.autoscaling": workload("hpa"),
		"replicationcontrollers":               workload("rc"),
		"endpoints":                            inert("ep"),
		"ingresses.networking.k8s.io":          inert("ing"),
		"limitranges":                          inert("limits"),
		"networkpolicies.networking.k8s.io":    inert("netpol"),
	}
}

func inertWarning(r *Resource) string {
	return fmt.Sprintf("the simulator stores %s, but nothing in it acts on them", r.GroupResource())
}
