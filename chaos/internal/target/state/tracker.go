// Package state records what a cluster holds and how it came to, in a form that is the same in every run, and compares a
// faulted run with clean ones. A clean run is one with no fault.
//
// Two things make runs comparable. Times, UIDs, addresses, generated names and counters of changes are left out of each
// object. And whatever else differs between the clean runs is masked.
package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/sim"
)

// Verb says what a change did to its object.
type Verb string

// These are the verbs.
const (
	Create       Verb = "create"
	Update       Verb = "update"
	UpdateStatus Verb = "update the status of"
	// Delete asks for an object's deletion. If finalizers or a grace period keep it, Finalize later removes it.
	Delete   Verb = "delete"
	Finalize Verb = "finalize"
)

// Author says who has made a change.
type Author int

// These are the authors.
const (
	Kubernetes Author = iota
	Operator
	Scenario
)

// Entry describes one change.
type Entry struct {
	At       time.Time
	Author   Author
	Verb     Verb
	Key      Key
	Resource schema.GroupResource
	// Custom is set for a custom resource.
	Custom bool
	// Fields are those that an update has changed.
	Fields []Field
	// Removed is set if the object is gone afterwards.
	Removed bool
}

// Write names the change as a Gherkin step does, such as "create Pod demo-0".
func (e Entry) Write() string { return fmt.Sprint(e.Verb, " ", e.Key) }

// AnyWrite names the change but not its object, such as "create Pod *".
func (e Entry) AnyWrite() string { return fmt.Sprint(e.Verb, " ", e.Key.anyName()) }

// Idle reports whether the change leaves all that is compared as it was, as a new timestamp does.
func (e Entry) Idle() bool { return (e.Verb == Update || e.Verb == UpdateStatus) && len(e.Fields) == 0 }

// object is an object that exists.
type object struct {
	key  Key
	tree *node
	raw  sim.Object
	// spared is set if its deletion is not counted.
	spared bool
}

// Tracker follows the changes of one run. It is not safe for concurrent use.
type Tracker struct {
	// Spare keeps the deletion of the objects that are created while it is set from being counted. An operator with a
	// stale view makes objects that should not exist, and it is right that they go again.
	Spare bool

	names     names
	rules     []rule
	objects   map[types.UID]*object
	deletions map[Key]int
}

// NewTracker returns a tracker that leaves out what the rules name.
func NewTracker(rules []Rule) *Tracker {
	return &Tracker{rules: compile(rules), objects: map[types.UID]*object{}, deletions: map[Key]int{}}
}

// Describe describes a change without following it. It returns false if the object is not compared.
func (t *Tracker) Describe(c sim.Change, author Author) (Entry, bool) {
	e, _, ok := t.describe(c, author)
	return e, ok
}

func (t *Tracker) describe(c sim.Change, author Author) (e Entry, after *node, ok bool) {
	if !Compared(c.Object()) {
		return e, nil, false
	}
	t.names.learn(c.Object())
	e = Entry{Author: author, Verb: Update, Key: t.names.keyOf(c.Object()), Resource: c.Resource, Removed: c.New == nil}
	_, e.Custom = c.Object().(*unstructured.Unstructured)
	rules := slices.DeleteFunc(slices.Clone(t.rules), func(r rule) bool { return !r.covers(e.Key) })
	if slices.ContainsFunc(rules, func(r rule) bool { return r.field == nil }) {
		return e, nil, false
	}
	treeOf := func(obj sim.Object) *node {
		if known := t.objects[obj.GetUID()]; known != nil && known.raw == obj {
			return known.tree
		}
		return t.names.tree(obj, func(path string) bool {
			return slices.ContainsFunc(rules, func(r rule) bool { return r.field.MatchString(path) })
		})
	}
	if c.New != nil {
		after = treeOf(c.New)
	}
	switch {
	case c.Old == nil:
		e.Verb = Create
	case c.Old.GetDeletionTimestamp() == nil && (c.New == nil || c.New.GetDeletionTimestamp() != nil):
		e.Verb = Delete
	case c.New == nil:
		e.Verb = Finalize
	default:
		e.Fields = diff("", treeOf(c.Old), after)
		if len(e.Fields) > 0 && !slices.ContainsFunc(e.Fields, func(f Field) bool { return !strings.HasPrefix(f.Path, "status.") }) {
			e.Verb = UpdateStatus
		}
	}
	return e, after, true
}

// Follow applies a change to the tracker's picture of the cluster, and describes it as [Tracker.Describe] does.
func (t *Tracker) Follow(c sim.Change, author Author) (Entry, bool) {
	e, after, ok := t.describe(c, author)
	uid := c.Object().GetUID()
	spared := t.Spare
	if known := t.objects[uid]; known != nil {
		spared = known.spared
	}
	if delete(t.objects, uid); !ok {
		return e, false
	}
	if e.Verb == Delete && !spared && (holdsData(e.Key) || author == Operator && !isDisposable(e.Key)) {
		t.deletions[e.Key]++
	}
	if c.New != nil {
		t.objects[uid] = &object{key: e.Key, tree: after, raw: c.New, spared: spared}
	}
	return e, true
}

// PodsBusy reports whether a pod is starting or terminating.
func (t *Tracker) PodsBusy() bool {
	for _, o := range t.objects {
		if o.key.is("Pod") && (isStarting(o.raw) || o.raw.GetDeletionTimestamp() != nil) {
			return true
		}
	}
	return false
}

// Snapshot returns what the cluster holds now. files returns what is compared of a claim's volume, by name.
func (t *Tracker) Snapshot(files func(claim sim.Object) map[string]string) Snapshot {
	s := Snapshot{objects: map[Key]group{}, files: map[Key]*node{}, terminating: map[Key][]string{}, deletions: maps.Clone(t.deletions)}
	for _, o := range t.objects {
		g, several := s.objects[o.key]
		if g.count++; several {
			g.tree = merge(g.tree, o.tree)
		} else {
			g.tree = o.tree
		}
		if s.objects[o.key] = g; o.raw.GetDeletionTimestamp() != nil {
			s.terminating[o.key] = o.raw.GetFinalizers()
		}
		if o.key.is("PersistentVolumeClaim") && !strings.Contains(o.key.Name, "*") {
			s.files[o.key] = &node{children: map[string]*node{}}
			for name, content := range files(o.raw) {
				s.files[o.key].children[name] = &node{value: content}
			}
		}
	}
	return s
}

// Objects returns the objects that exist and are compared, by kind and name.
func (t *Tracker) Objects() (all []sim.Object) {
	for _, o := range slices.SortedFunc(maps.Values(t.objects), func(a, b *object) int { return strings.Compare(a.key.String(), b.key.String()) }) {
		all = append(all, o.raw)
	}
	return all
}
