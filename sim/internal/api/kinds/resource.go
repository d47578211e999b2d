// Package kinds describes what differs from one API resource to the next: names, scope, defaults, validation,
// selectable fields and table columns. Its Catalog lists the resources that one cluster serves.
//
// The packages below it fill in those descriptions: builtin for the kinds of Kubernetes, and custom for CRDs.
package kinds

import (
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
	// Review is true for a resource such as TokenReview, whose creation answers a question and stores nothing.
	Review bool
	// Warning, if set, is sent to the client with every creation.
	Warning string
	// Refusal, if set, names what the simulator lacks to serve this version.
	Refusal string
	// Subresources lists the subresources other than "scale", which is served if Scale is set.
	Subresources []string
	Scale        *ScalePaths

	// Storage is the collection that holds the objects. ToStorage and
	// FromStorage convert to and from its type, and leave their input alone.
	Storage                schema.GroupResource
	ToStorage, FromStorage func(store.Object) store.Object

	New     func() store.Object
	NewList func() runtime.Object
	// Normalize fills in defaults and drops unknown fields, whose paths it returns.
	Normalize func(store.Object) (unknown []string, err error)
	// Strategy prepares and validates writes to a subresource, or to "".
	Strategy func(subresource string) rest.RESTCreateUpdateStrategy
	// FieldManager tracks the owners of fields for a subresource, or for "".
	FieldManager func(subresource string) (*managedfields.FieldManager, error)
	// Fields returns what a field selector can test, besides name and namespace.
	Fields func(store.Object) fields.Set
	// Table returns the columns of kubectl get, and a row of cells for each object.
	Table func([]store.Object) ([]metav1.TableColumnDefinition, [][]any, error)
	// Describe adds the kind's schema, and returns its name.
	Describe func(openapi.Schemas) string

	Deletion Deletion
}

// Deletion describes how deleting a kind differs from the usual. The zero value means that it does not.
type Deletion struct {
	// OrphansByDefault is true for the few kinds whose dependents outlive a delete that names no propagation policy.
	OrphansByDefault bool
	// Begin changes an object that is about to be marked for deletion.
	Begin func(store.Object)
	// Blocked reports that something other than metadata.finalizers keeps the object.
	Blocked func(store.Object) bool
}

// ScalePaths are the fields behind a scale subresource. Selector may be empty,
// or lead to a string or to a label selector.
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

// Unchanged is ToStorage and FromStorage for a resource that is stored as it is served.
func Unchanged(obj store.Object) store.Object { return obj }

// Verbs lists what can be done to a subresource, or to the resource itself if subresource is "".
func (r *Resource) Verbs(subresource string) []string {
	switch subresource {
	case "":
		if r.Review {
			return []string{"create"}
		}
		return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
	case "binding", "eviction":
		return []string{"create"}
	case "finalize":
		return []string{"update"}
	case "log":
		return []string{"get"}
	case "portforward":
		return []string{"create", "get"}
	case "proxy":
		return []string{"create", "delete", "get", "patch", "update"}
	default:
		return []string{"get", "patch", "update"}
	}
}
