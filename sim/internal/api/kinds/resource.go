// Package kinds describes what differs from one API resource to the next: names, scope, defaults, validation,
// selectable fields and table columns. Its Catalog lists the resources that one simulator serves.
//
// The packages below it fill in those descriptions: builtin for the kinds of Kubernetes, and custom for CRDs.
package kinds

import (
	"slices"
	"sync"

	apiextensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/openapi"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Scheme holds the built-in types. It is not client-go's global scheme, to
// which test suites add their own types.
var Scheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(metav1.AddMetaToScheme(scheme))
	apiextensionsinstall.Install(scheme)
	utilruntime.Must(apiregistrationv1.AddToScheme(scheme))
	return scheme
})

// Resource is one resource at one version. It never changes once it is built.
type Resource struct {
	schema.GroupVersionResource
	Kind, ListKind, Singular string
	ShortNames, Categories   []string
	Namespaced               bool
	// Custom is true for a resource that a CRD defines. Its objects are unstructured, and have no protobuf form.
	Custom bool
	// Review is true for a resource such as TokenReview, where a create request returns a result and stores nothing.
	Review bool
	// Warning, if set, is sent to the client with every creation.
	Warning string
	// NeedsWebhook is true if reading or writing this version calls a conversion webhook.
	NeedsWebhook bool
	// Subresources lists the subresources other than "scale", which is served if Scale is set.
	Subresources []string
	Scale        *ScalePaths

	// Storage is the key under which the store keeps the objects. ToStorage and FromStorage convert to and from the
	// stored type, without modifying their argument.
	Storage                schema.GroupResource
	ToStorage, FromStorage func(store.Object) (store.Object, error)
	// Versions lists every resource that has the same Storage, this one included, whether or not it is served.
	Versions []*Resource

	New     func() store.Object
	NewList func() runtime.Object
	// Normalize fills in defaults and drops unknown fields, whose paths it returns.
	Normalize func(store.Object) (unknown []string, err error)
	// Strategy returns what prepares and validates writes to a subresource, or to the resource itself if subresource is
	// "".
	Strategy func(subresource string) rest.RESTCreateUpdateStrategy
	// FieldManager returns the tracker of managedFields for a subresource, or for the resource itself if subresource is
	// "".
	FieldManager func(subresource string) (*managedfields.FieldManager, error)
	// Fields returns what a field selector can test, besides name and namespace.
	Fields func(store.Object) fields.Set
	// Table returns the columns of kubectl get, and a row of cells for each object.
	Table func([]store.Object) ([]metav1.TableColumnDefinition, [][]any, error)
	// Describe adds the kind's OpenAPI schema to the given set, and returns the schema's name.
	Describe func(openapi.Schemas) string

	// Establish, if set, changes an object that has just been written, as a controller inside a real API server would a
	// moment later. The writer is answered with the object from before.
	Establish func(store.Object)
	Deletion  Deletion
}

// Deletion holds the special rules for deleting objects of a kind. The zero value means that there are none.
type Deletion struct {
	// OrphansByDefault is true for the few kinds whose dependents outlive a delete that names no propagation policy.
	OrphansByDefault bool
	// Begin changes an object that is about to be marked for deletion.
	Begin func(store.Object)
	// Blocked reports whether something other than metadata.finalizers prevents the object's removal.
	Blocked func(store.Object) bool
}

// ScalePaths holds the paths of the fields that a scale subresource maps to. Selector may be empty, or the path of a
// string or of a label selector.
type ScalePaths struct{ Spec, Status, Selector []string }

// GroupVersionKind returns the kind of the resource's objects.
func (r *Resource) GroupVersionKind() schema.GroupVersionKind {
	return r.GroupVersion().WithKind(r.Kind)
}

// PatchTypes lists the media types of the patches that the resource takes.
func (r *Resource) PatchTypes() []string {
	patchTypes := []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	if !r.Custom {
		patchTypes = append(patchTypes, string(types.StrategicMergePatchType))
	}
	return patchTypes
}

// Unchanged returns obj. It serves as ToStorage and FromStorage for a resource that is stored in the form in which it
// is served.
func Unchanged(obj store.Object) (store.Object, error) { return obj, nil }

// Convert takes an object from any of the resource's Versions to the given one.
func (r *Resource) Convert(obj store.Object, to schema.GroupVersion) (store.Object, error) {
	kind := obj.GetObjectKind().GroupVersionKind()
	find := func(version schema.GroupVersion) int {
		return slices.IndexFunc(r.Versions, func(v *Resource) bool { return v.GroupVersion() == version })
	}
	source, target := find(kind.GroupVersion()), find(to)
	switch {
	case kind.GroupVersion() == to:
		return obj, nil
	case source < 0 || target < 0:
		return nil, runtime.NewNotRegisteredErrForKind(r.Resource, to.WithKind(r.Kind))
	case r.Custom: // Each version of a CRD is made straight from any other.
		return r.Versions[target].FromStorage(obj)
	}
	stored, err := r.Versions[source].ToStorage(obj)
	if err != nil {
		return nil, err
	}
	return r.Versions[target].FromStorage(stored)
}

// Verbs lists what can be done to a subresource, or to the resource itself if subresource is "".
func (r *Resource) Verbs(subresource string) []string {
	switch subresource {
	case "":
		if r.Review {
			return []string{"create"}
		}
		return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
	case "binding", "eviction", "token":
		return []string{"create"}
	case "finalize":
		return []string{"update"}
	case "log":
		return []string{"get"}
	case "attach", "exec", "portforward":
		return []string{"create", "get"}
	case "proxy":
		return []string{"create", "delete", "get", "patch", "update"}
	default:
		return []string{"get", "patch", "update"}
	}
}
