package garbage

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// NewDefinitionFinalizer returns the controller that deletes the custom resources of a deleted CRD, and removes the
// CRD's finalizer once they are all gone.
func NewDefinitionFinalizer(env controller.Env, s *store.Store, catalog *kinds.Catalog) controller.Runner {
	w := writer{client: env.Metadata, catalog: catalog}
	queue := controller.NewQueue(env, func(ctx context.Context, resource schema.GroupResource) error {
		definition := s.Get(kinds.Definitions, store.Key{Name: resource.String()})
		if definition == nil || definition.GetDeletionTimestamp() == nil || !slices.Contains(definition.GetFinalizers(), apiextensionsv1.CustomResourceCleanupFinalizer) {
			return nil
		}
		objects, _ := s.List(resource, "")
		if len(objects) == 0 {
			return w.removeFinalizer(ctx, node{kinds.Definitions, definition}, apiextensionsv1.CustomResourceCleanupFinalizer)
		}
		for _, obj := range objects {
			if obj.GetDeletionTimestamp() != nil {
				continue
			}
			if err := w.write(node{resource, obj}, func(client metadata.ResourceInterface) error {
				return client.Delete(ctx, obj.GetName(), metav1.DeleteOptions{})
			}); err != nil {
				return err
			}
		}
		return nil
	})
	s.Observe(func(change store.Change) {
		if change.Resource == kinds.Definitions {
			queue.Add(schema.ParseGroupResource(change.Object().GetName()))
		} else if change.Resource.Group != "" && (change.Old == nil || change.New == nil) {
			queue.Add(change.Resource)
		}
	})
	return queue
}
