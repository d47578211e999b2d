// Package store keeps the simulator's objects in memory, with one sequence of resource versions and a bounded history
// of changes for each resource.
//
// Stored objects are shared between readers and must never be modified.
package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// History is the minimum number of recent changes that are kept for each resource. A watch or a paged list that falls
// further behind expires.
const History = 500

// Object is an API object with metadata.
type Object interface {
	metav1.Object
	runtime.Object
}

// Copy returns a deep copy of obj, which the caller may modify.
func Copy[T runtime.Object](obj T) T { return obj.DeepCopyObject().(T) }

// Key names an object within its resource.
type Key struct{ Namespace, Name string }

// KeyOf returns the key of obj.
func KeyOf(obj Object) Key { return Key{obj.GetNamespace(), obj.GetName()} }

// Compare orders keys by namespace and then by name, as lists are ordered.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Change is one write. Old is nil for a creation, and New for a removal.
type Change struct {
	Resource schema.GroupResource
	Version  uint64
	Old, New Object
	// User and Pod are those of the change's [Author], if it has one.
	User, Pod string
	// Encodings is where the watches that report this change share the work of encoding it.
	Encodings *sync.Map
}

// Object returns the last known state of the changed object.
func (c Change) Object() Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// Store holds the objects of one simulator, and is safe for concurrent use. It runs no goroutine, and a writer never
// waits for a reader: watchers pull from the history at their own pace.
type Store struct {
	mu      sync.Mutex
	version uint64
	// restored is the version at which the store was restored. No history reaches further back.
	restored    uint64
	collections map[schema.GroupResource]*collection
	observers   []func(Change)
}

type collection struct {
	objects map[Key]Object
	history []Change
	// forgotten is the resource version of the newest change that has been dropped from the history.
	forgotten uint64
	// changed is closed and replaced at each change, to wake the watchers.
	changed chan struct{}
}

// New returns an empty store.
func New() *Store {
	// Start at 1: resource version 0 means "any" in requests, so no list may report it.
	return &Store{version: 1, collections: map[schema.GroupResource]*collection{}}
}

// Restore fills a new store with objects that were saved at a resource version.
func (s *Store) Restore(objects map[schema.GroupResource][]Object, version uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version, s.restored = version, version
	for resource, list := range objects {
		for _, obj := range list {
			s.collection(resource).objects[KeyOf(obj)] = obj
		}
	}
}

func (s *Store) collection(resource schema.GroupResource) *collection {
	c, ok := s.collections[resource]
	if !ok {
		c = &collection{objects: map[Key]Object{}, forgotten: s.restored, changed: make(chan struct{})}
		s.collections[resource] = c
	}
	return c
}

// Get returns an object, or nil if there is none.
func (s *Store) Get(resource schema.GroupResource, key Key) Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.collection(resource).objects[key]
}

// Version returns the resource version of the latest write.
func (s *Store) Version() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.version
}

// List returns the objects of a namespace, or of all if it is "", in key
// order, and the version at which they were read.
func (s *Store) List(resource schema.GroupResource, namespace string) ([]Object, uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.collection(resource).objects, namespace), s.version
}

// ListWhere is List for only the objects that keep accepts, which saves sorting the others. keep must not use the store.
func (s *Store) ListWhere(resource schema.GroupResource, namespace string, keep func(Object) bool) ([]Object, uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sortedWhere(s.collection(resource).objects, namespace, keep), s.version
}

// ListAt is List as of an earlier version. It fails with Expired if the
// history no longer reaches back that far.
func (s *Store) ListAt(resource schema.GroupResource, namespace string, version uint64) ([]Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.collection(resource)
	later, err := c.since(version)
	if err != nil {
		return nil, err
	}
	objects := maps.Clone(c.objects)
	for _, change := range slices.Backward(later) {
		if change.Old == nil {
			delete(objects, KeyOf(change.New))
		} else {
			objects[KeyOf(change.Old)] = change.Old
		}
	}
	return sorted(objects, namespace), nil
}

func sorted(objects map[Key]Object, namespace string) []Object {
	return sortedWhere(objects, namespace, func(Object) bool { return true })
}

func sortedWhere(objects map[Key]Object, namespace string, keep func(Object) bool) []Object {
	var list []Object
	for key, obj := range objects {
		if (namespace == "" || key.Namespace == namespace) && keep(obj) {
			list = append(list, obj)
		}
	}
	slices.SortFunc(list, func(a, b Object) int { return KeyOf(a).Compare(KeyOf(b)) })
	return list
}

// Contents returns every object of a namespace, by resource.
func (s *Store) Contents(namespace string) map[schema.GroupResource][]Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	contents := map[schema.GroupResource][]Object{}
	for resource, c := range s.collections {
		if objects := sorted(c.objects, namespace); len(objects) > 0 {
			contents[resource] = objects
		}
	}
	return contents
}

// Swap is a compare-and-swap: it replaces before with after, or returns false if before is not the pointer that is
// currently stored. A nil before creates the object, and a nil after removes it. The store sets the resource version of
// after, and owns it from then on.
func (s *Store) Swap(resource schema.GroupResource, before, after Object) bool {
	return s.swap(&Change{Resource: resource, Old: before, New: after})
}

// swap stores a change, and gives it its version.
func (s *Store) swap(change *Change) bool {
	resource, before, after := change.Resource, change.Old, change.New
	change.Encodings = new(sync.Map)
	key := KeyOf(change.Object())
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.collection(resource)
	if c.objects[key] != before {
		return false
	}
	s.version++
	change.Version = s.version
	if after == nil {
		delete(c.objects, key)
	} else {
		after.SetResourceVersion(strconv.FormatUint(s.version, 10))
		c.objects[key] = after
	}
	if len(c.history) == 2*History {
		c.forgotten = c.history[History-1].Version
		c.history = slices.Clone(c.history[History:])
	}
	c.history = append(c.history, *change)
	close(c.changed)
	c.changed = make(chan struct{})
	for _, observe := range s.observers {
		observe(*change)
	}
	return true
}

// Observe calls f once for each existing object, as if it had just been created, and from then on with every change, in
// order. The store is locked meanwhile, so f must neither block nor call the store.
func (s *Store) Observe(f func(Change)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for resource, c := range s.collections {
		for _, obj := range c.objects {
			f(Change{Resource: resource, Version: s.version, New: obj})
		}
	}
	s.observers = append(s.observers, f)
}

// Tail holds the changes to one resource's objects since a given resource version.
type Tail struct {
	Changes []Change
	// Version is the version up to which Changes is complete.
	Version uint64
	// More is closed by the resource's next change.
	More <-chan struct{}
}

// Since returns the changes after a resource version, or an Expired error if the history no longer holds them all.
func (s *Store) Since(resource schema.GroupResource, version uint64) (Tail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.collection(resource)
	changes, err := c.since(version)
	return Tail{Changes: changes, Version: max(version, s.version), More: c.changed}, err
}

func (c *collection) since(version uint64) ([]Change, error) {
	if version < c.forgotten {
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", version, c.forgotten))
	}
	i, found := slices.BinarySearchFunc(c.history, version, func(c Change, v uint64) int { return cmp.Compare(c.Version, v) })
	if found {
		i++
	}
	return slices.Clip(c.history[i:]), nil
}

// All returns the stored objects of a resource whose Go type is T.
func All[T Object](s *Store, resource schema.GroupResource, namespace string) []T {
	return Where(s, resource, namespace, func(T) bool { return true })
}

// Where is All for only the objects that keep accepts.
func Where[T Object](s *Store, resource schema.GroupResource, namespace string, keep func(T) bool) []T {
	objects, _ := s.ListWhere(resource, namespace, func(obj Object) bool { return keep(obj.(T)) })
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i] = obj.(T)
	}
	return typed
}

// Find returns one stored object of a resource whose Go type is T, and false if it does not exist.
func Find[T Object](s *Store, resource schema.GroupResource, namespace, name string) (T, bool) {
	obj, ok := s.Get(resource, Key{namespace, name}).(T)
	return obj, ok
}
