package garbage

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
)

// writer changes objects of any kind through the API. A write to an object that is gone counts as a success.
type writer struct {
	client  metadata.Interface
	catalog *kinds.Catalog
}

func (w writer) removeFinalizer(ctx context.Context, n node, finalizer string) error {
	return w.patch(ctx, n, "finalizers", slices.DeleteFunc(slices.Clone(n.GetFinalizers()), func(f string) bool { return f == finalizer }))
}

// patch sets one field of an object's metadata, provided that its resource version is still that of n.
func (w writer) patch(ctx context.Context, n node, field string, value any) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": n.GetResourceVersion(), field: value}})
	if err != nil {
		return err
	}
	return w.write(n, func(client metadata.ResourceInterface) error {
		_, err := client.Patch(ctx, n.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
}

func (w writer) write(n node, request func(metadata.ResourceInterface) error) error {
	resource := w.catalog.Preferred(n.resource)
	if resource == nil {
		return errors.New(n.resource.String() + " is not served")
	}
	if err := request(w.client.Resource(resource.GroupVersionResource).Namespace(n.GetNamespace())); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
