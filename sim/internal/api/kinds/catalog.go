package kinds

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/version"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Definitions is the group and resource name of CustomResourceDefinitions.
var Definitions = apiextensionsv1.Resource("customresourcedefinitions")

// Catalog is the set of API resources that one simulator serves.
type Catalog struct {
	builtins []*Resource
	compile  func(*apiextensionsv1.CustomResourceDefinition) []*Resource

	mu sync.RWMutex
	// all has the built-in resources first, and each group's preferred version before its others.
	all    []*Resource
	byName map[schema.GroupVersionResource]*Resource
	// defined holds the resources of each CRD by the CRD's name.
	defined map[string]definition
}

type definition struct {
	resources []*Resource
	retired   chan struct{}
}

// NewCatalog returns a catalog of the built-in resources, and of those that compile makes from each of the store's
// CRDs. A CRD is served as soon as its write has returned.
func NewCatalog(s *store.Store, builtins []*Resource, compile func(*apiextensionsv1.CustomResourceDefinition) []*Resource) *Catalog {
	c := &Catalog{builtins: builtins, compile: compile, defined: map[string]definition{}}
	c.index()
	s.Observe(func(change store.Change) {
		if change.Resource == Definitions {
			before, _ := change.Old.(*apiextensionsv1.CustomResourceDefinition)
			after, _ := change.New.(*apiextensionsv1.CustomResourceDefinition)
			c.redefine(before, after)
		}
	})
	return c
}

func (c *Catalog) redefine(before, after *apiextensionsv1.CustomResourceDefinition) {
	if before != nil && after != nil && Digest(before) == Digest(after) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if before != nil {
		close(c.defined[before.Name].retired)
		delete(c.defined, before.Name)
	}
	if after != nil {
		c.defined[after.Name] = definition{resources: c.compile(after), retired: make(chan struct{})}
	}
	c.index()
}

func (c *Catalog) index() {
	var custom []*Resource
	for _, d := range c.defined {
		custom = append(custom, d.resources...)
	}
	slices.SortFunc(custom, DiscoveryOrder)
	c.all = slices.Concat(c.builtins, custom)
	c.byName = make(map[schema.GroupVersionResource]*Resource, len(c.all))
	for _, r := range slices.Backward(c.all) {
		c.byName[r.GroupVersionResource] = r
	}
}

// DiscoveryOrder sorts resources by group, then with the preferred version first, and then by name.
func DiscoveryOrder(a, b *Resource) int {
	return cmp.Or(
		cmp.Compare(a.Group, b.Group),
		version.CompareKubeAwareVersionStrings(b.Version, a.Version),
		cmp.Compare(a.Resource, b.Resource))
}

// All returns every resource, with each group's preferred version first. The
// caller must not modify the slice.
func (c *Catalog) All() []*Resource {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.all
}

// Lookup returns a resource, or nil if it is not served.
func (c *Catalog) Lookup(name schema.GroupVersionResource) *Resource {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byName[name]
}

// Preferred returns the best version of a resource, or nil if none is served. One that needs no conversion webhook
// comes first, since the webhook may be gone.
func (c *Catalog) Preferred(name schema.GroupResource) *Resource {
	return cmp.Or(
		c.find(func(r *Resource) bool { return r.GroupResource() == name && !r.NeedsWebhook }),
		c.find(func(r *Resource) bool { return r.GroupResource() == name }))
}

// ForKind returns the resource of a kind, or nil if it is not served.
func (c *Catalog) ForKind(kind schema.GroupVersionKind) *Resource {
	return c.find(func(r *Resource) bool { return r.GroupVersionKind() == kind })
}

func (c *Catalog) find(matches func(*Resource) bool) *Resource {
	all := c.All()
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Retired returns a channel that is closed when the CRD that defines r is changed or deleted. For a built-in resource
// the channel is never closed.
func (c *Catalog) Retired(r *Resource) <-chan struct{} {
	if !r.Custom {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if d := c.defined[r.GroupResource().String()]; slices.Contains(d.resources, r) {
		return d.retired
	}
	retired := make(chan struct{})
	close(retired)
	return retired
}

// Digest returns a hash of the fields of a CRD that decide whether it is valid and how its resources are served.
func Digest(d *apiextensionsv1.CustomResourceDefinition) [sha256.Size]byte {
	spec, err := d.Spec.Marshal()
	utilruntime.Must(err)
	return sha256.Sum256(append(spec, d.Name+d.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation]...))
}
