package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller/snapshot"
	"github.com/holdfast-etcd/holdfast/sim/internal/manifest"
)

const fieldManager = "sim"

// Apply applies a stream of YAML documents or JSON values, of up to 64 MiB, as
// kubectl apply --server-side --force-conflicts does. Namespaces and CRDs go
// first, and the rest in order. An object that needs a namespace and names
// none goes to "default". An unknown field is an error. Apply stops at the
// first object that is refused, and applies nothing if the stream cannot be read.
func (c *Cluster) Apply(ctx context.Context, manifests []byte) error {
	objects, err := manifest.Parse(manifests)
	if err != nil {
		return err
	}
	return c.connection.apply(ctx, objects)
}

// ParseManifests returns the objects of a stream as [Cluster.Apply] reads it, with each List replaced by its items.
func ParseManifests(manifests []byte) ([]*unstructured.Unstructured, error) {
	return manifest.Parse(manifests)
}

func (c *connection) apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	turn := func(obj *unstructured.Unstructured) int {
		if obj.GetKind() == "Namespace" || obj.GetKind() == "CustomResourceDefinition" {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return turn(a) - turn(b) })
	for _, obj := range objects {
		if err := c.applyOne(ctx, obj); err != nil {
			return fmt.Errorf("applying %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

func (c *connection) applyOne(ctx context.Context, obj *unstructured.Unstructured) error {
	resource := c.server.Catalog.ForKind(obj.GroupVersionKind())
	if resource == nil {
		return fmt.Errorf("the cluster serves no such kind in %s: check the spelling, or install its CRD", obj.GetAPIVersion())
	}
	namespace := ""
	if resource.Namespaced {
		namespace = cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	}
	body, err := obj.MarshalJSON()
	if err != nil {
		return err
	}
	// With the metadata client, the server need not send a large object back.
	_, err = c.metadata(administrator, fieldManager).Resource(resource.GroupVersionResource).Namespace(namespace).Patch(
		ctx, obj.GetName(), types.ApplyYAMLPatchType, body,
		metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
	return err
}

// install applies the CRDs, manifests and webhook configurations in the Options. Webhook configurations come last,
// since their server is not running yet and they would block the other writes.
func (c *Cluster) install(ctx context.Context) error {
	objects, err := manifest.Load(c.opts.CRDPaths, "CustomResourceDefinition")
	if err != nil {
		return fmt.Errorf("Options.CRDPaths: %w", err)
	}
	if c.opts.VolumeSnapshots {
		objects = append(objects, must(manifest.Parse(snapshot.Definitions))...)
	}
	for i, stream := range c.opts.Manifests {
		parsed, err := manifest.Parse(stream)
		if err != nil {
			return fmt.Errorf("Options.Manifests[%d]: %w", i, err)
		}
		objects = append(objects, parsed...)
	}
	if err := c.connection.apply(ctx, objects); err != nil {
		return err
	}
	return c.installWebhooks(ctx)
}
