package sim

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Object is an API object as it is stored: a type of k8s.io/api, or else unstructured. It has its kind set, and must
// not be modified.
type Object interface {
	metav1.Object
	runtime.Object
}

// Change is one change to a stored object.
type Change struct {
	// Version is the resource version that the change was given.
	Version  uint64
	Resource schema.GroupResource
	// Old is nil for a creation, and New for a removal.
	Old, New Object
	// User sent the request, with the token of the pod named Pod, if any. Both are empty for what the API server does
	// by itself.
	User, Pod string
}

// Object returns the last known state of the changed object.
func (c Change) Object() Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

func changeOf(c store.Change) Change {
	return Change{Version: c.Version, Resource: c.Resource, Old: c.Old, New: c.New, User: c.User, Pod: c.Pod}
}

// Observe calls f for each object that exists, as if it had just been created by nobody, and from then on with every
// change of any resource, in order. No write goes on while f runs, so f must neither block nor call the API.
func (c *Cluster) Observe(f func(Change)) {
	c.server.Store.Observe(func(change store.Change) { f(changeOf(change)) })
}
