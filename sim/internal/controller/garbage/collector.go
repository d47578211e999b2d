// Package garbage deletes objects whose owners are gone, and carries out foreground and orphan deletion.
//
// It writes through the API like any controller, but it reads changes from the store directly: a watch on every
// resource would double the cost of starting the simulator.
package garbage

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

type collector struct {
	writer
	graph *graph
	queue *controller.Queue[types.UID]
}

// New returns the garbage collector.
func New(env controller.Env, s *store.Store, catalog *kinds.Catalog) controller.Runner {
	c := &collector{writer: writer{client: env.Metadata, catalog: catalog}, graph: newGraph()}
	c.queue = controller.NewQueue(env, c.sync)
	s.Observe(func(change store.Change) {
		for _, uid := range c.graph.apply(change) {
			c.queue.Add(uid)
		}
	})
	return c.queue
}

func (n node) waitsWith(finalizer string) bool {
	return n.GetDeletionTimestamp() != nil && slices.Contains(n.GetFinalizers(), finalizer)
}

func (c *collector) sync(ctx context.Context, uid types.UID) error {
	n, ok := c.graph.get(uid)
	switch {
	case !ok:
		return nil
	case n.waitsWith(metav1.FinalizerOrphanDependents):
		return c.orphanDependents(ctx, n)
	case n.waitsWith(metav1.FinalizerDeleteDependents):
		return c.awaitDependents(ctx, n)
	case n.GetDeletionTimestamp() == nil:
		return c.collect(ctx, n)
	}
	return nil
}

func (c *collector) orphanDependents(ctx context.Context, owner node) error {
	for _, dependent := range c.graph.dependentsOf(owner.GetUID()) {
		others := slices.DeleteFunc(slices.Clone(dependent.GetOwnerReferences()), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
		if err := c.patch(ctx, dependent, "ownerReferences", others); err != nil {
			return err
		}
	}
	return c.removeFinalizer(ctx, owner, metav1.FinalizerOrphanDependents)
}

func (c *collector) awaitDependents(ctx context.Context, owner node) error {
	blocked := false
	for _, dependent := range c.graph.dependentsOf(owner.GetUID()) {
		if dependent.GetDeletionTimestamp() == nil {
			c.queue.Add(dependent.GetUID())
		}
		blocked = blocked || slices.ContainsFunc(dependent.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.UID == owner.GetUID() && ptr.Deref(ref.BlockOwnerDeletion, false)
		})
	}
	if blocked {
		return nil
	}
	return c.removeFinalizer(ctx, owner, metav1.FinalizerDeleteDependents)
}

// collect deletes an object whose owners are all gone. If only some are gone, it removes their ownerReferences.
func (c *collector) collect(ctx context.Context, n node) error {
	var live []metav1.OwnerReference
	awaited := false
	for _, ref := range n.GetOwnerReferences() {
		resource := c.catalog.ForKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		owner, found := c.graph.get(ref.UID)
		found = found && owner.GetName() == ref.Name && (owner.GetNamespace() == "" || owner.GetNamespace() == n.GetNamespace())
		switch {
		case found && owner.waitsWith(metav1.FinalizerDeleteDependents):
			awaited = true
		case found:
			live = append(live, ref)
		case resource == nil && !c.graph.wasRemoved(ref.UID):
			return fmt.Errorf("the owner's kind %s %s is not served", ref.APIVersion, ref.Kind)
		case resource != nil && resource.Namespaced && n.GetNamespace() == "":
			return nil // The reference cannot be resolved, so the owner is not known to be gone.
		}
	}
	switch {
	case len(live) == len(n.GetOwnerReferences()):
		return nil
	case len(live) > 0:
		return c.patch(ctx, n, "ownerReferences", live)
	}
	return c.delete(ctx, n, awaited)
}

func (c *collector) delete(ctx context.Context, n node, awaited bool) error {
	dependents := c.graph.dependentsOf(n.GetUID())
	policy := metav1.DeletePropagationBackground
	switch {
	case awaited && slices.ContainsFunc(dependents, func(d node) bool { return d.waitsWith(metav1.FinalizerDeleteDependents) }):
		// Owner references may form a cycle, in which foreground deletions would wait for each other.
	case awaited && len(dependents) > 0, slices.Contains(n.GetFinalizers(), metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	case slices.Contains(n.GetFinalizers(), metav1.FinalizerOrphanDependents):
		policy = metav1.DeletePropagationOrphan
	}
	return c.write(n, func(client metadata.ResourceInterface) error {
		return client.Delete(ctx, n.GetName(), metav1.DeleteOptions{
			PropagationPolicy: &policy,
			Preconditions:     &metav1.Preconditions{UID: new(n.GetUID()), ResourceVersion: new(n.GetResourceVersion())},
		})
	})
}
