// Package namespace empties deleted namespaces.
package namespace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

var (
	namespaces = corev1.Resource("namespaces")
	pods       = corev1.Resource("pods")
)

// gracePeriod is how long a real controller leaves a deleted namespace alone, so that late writes to it can land.
const gracePeriod = 5 * time.Second

type contents = map[schema.GroupResource][]store.Object

type deleter struct {
	controller.Env
	store   *store.Store
	catalog *kinds.Catalog
}

// NewDeleter returns the namespace controller. It writes through the API, but reads the store, so that it need not list
// every resource on every pass.
func NewDeleter(env controller.Env, s *store.Store, catalog *kinds.Catalog) controller.Runner {
	d := &deleter{Env: env, store: s, catalog: catalog}
	queue := controller.NewQueue(env, d.sync)
	// due holds when the work on each terminating namespace may begin. Only the observer uses it, under the store's lock.
	due := map[string]time.Time{}
	s.Observe(func(change store.Change) {
		name := change.Object().GetNamespace()
		if change.Resource == namespaces {
			if name = change.Object().GetName(); change.New == nil {
				delete(due, name)
			} else if change.New.GetDeletionTimestamp() != nil && due[name].IsZero() {
				due[name] = time.Now().Add(env.Speed.Scale(gracePeriod))
			}
		}
		if at, terminating := due[name]; terminating {
			queue.AddAfter(name, time.Until(at))
		}
	})
	return queue
}

func (d *deleter) sync(ctx context.Context, name string) error {
	namespace, ok := store.Find[*corev1.Namespace](d.store, namespaces, "", name)
	if !ok || namespace.DeletionTimestamp == nil || !slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	namespace = namespace.DeepCopy()
	left := d.store.Contents(name)
	if len(left) == 0 {
		namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes })
		_, err := d.Client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
		return err
	}
	// Delete pods first, so that no pod outlives the objects that it depends on.
	if len(left[pods]) > 0 {
		if _, err := d.deleteAll(ctx, name, contents{pods: left[pods]}); err != nil {
			return err
		}
		return d.report(ctx, namespace, nil)
	}
	if deleted, err := d.deleteAll(ctx, name, left); deleted || err != nil {
		return err
	}
	return d.report(ctx, namespace, left)
}

// deleteAll deletes the given contents of a namespace, and reports whether any were not already marked for deletion.
func (d *deleter) deleteAll(ctx context.Context, namespace string, left contents) (deleted bool, err error) {
	for name, objects := range left {
		if !slices.ContainsFunc(objects, func(obj store.Object) bool { return obj.GetDeletionTimestamp() == nil }) {
			continue
		}
		resource := d.catalog.Preferred(name)
		if resource == nil {
			return deleted, fmt.Errorf("%s is not served", name)
		}
		options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		if err := d.Metadata.Resource(resource.GroupVersionResource).Namespace(namespace).DeleteCollection(ctx, options, metav1.ListOptions{}); err != nil {
			return deleted, err
		}
		deleted = true
	}
	return deleted, nil
}

// report writes the namespace's conditions, which name the resources and finalizers that block its deletion.
func (d *deleter) report(ctx context.Context, namespace *corev1.Namespace, remaining contents) error {
	resources, finalizers := map[string]int{}, map[string]int{}
	for name, objects := range remaining {
		resources[name.Resource+"."+name.Group] = len(objects)
		for _, obj := range objects {
			for _, finalizer := range obj.GetFinalizers() {
				finalizers[finalizer]++
			}
		}
	}
	conditions := []corev1.NamespaceCondition{
		{Type: corev1.NamespaceDeletionDiscoveryFailure, Status: corev1.ConditionFalse, Reason: "ResourcesDiscovered"},
		{Type: corev1.NamespaceDeletionGVParsingFailure, Status: corev1.ConditionFalse, Reason: "ParsedGroupVersions"},
		{Type: corev1.NamespaceDeletionContentFailure, Status: corev1.ConditionFalse, Reason: "ContentDeleted"},
		{Type: corev1.NamespaceContentRemaining, Status: corev1.ConditionFalse, Reason: "ContentRemoved"},
		{Type: corev1.NamespaceFinalizersRemaining, Status: corev1.ConditionFalse, Reason: "ContentHasNoFinalizers"},
	}
	if c := &conditions[3]; len(resources) > 0 {
		c.Status, c.Reason = corev1.ConditionTrue, "SomeResourcesRemain"
		c.Message = "Some resources are remaining: " + tally("%s has %d resource instances", resources)
	}
	if c := &conditions[4]; len(finalizers) > 0 {
		c.Status, c.Reason = corev1.ConditionTrue, "SomeFinalizersRemain"
		c.Message = "Some content in the namespace has finalizers remaining: " + tally("%s in %d resource instances", finalizers)
	}
	for i := range conditions {
		conditions[i].LastTransitionTime = metav1.Now()
		for _, old := range namespace.Status.Conditions {
			if old.Type == conditions[i].Type && old.Status == conditions[i].Status {
				conditions[i].LastTransitionTime = old.LastTransitionTime
			}
		}
	}
	if equality.Semantic.DeepEqual(conditions, namespace.Status.Conditions) {
		return nil
	}
	namespace.Status.Conditions = conditions
	_, err := d.Client.CoreV1().Namespaces().UpdateStatus(ctx, namespace, metav1.UpdateOptions{})
	return err
}

func tally(format string, counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf(format, name, counts[name]))
	}
	return strings.Join(parts, ", ")
}
