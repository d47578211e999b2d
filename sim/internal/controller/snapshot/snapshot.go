package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

type snapshotter struct {
	controller.Env
	store  *store.Store
	layout disk.Layout
}

// New returns the controller that takes snapshots, and deletes them as their policy says. It does nothing until the
// CRDs are installed. A key in its queue is a namespace, or empty for the contents.
func New(env controller.Env, s *store.Store, layout disk.Layout) controller.Runner {
	c := &snapshotter{env, s, layout}
	queue := controller.NewQueue(env, c.sync)
	used := sets.New[string]() // These namespaces have had a snapshot. Only the observer uses it, under the store's lock.
	s.Observe(func(change store.Change) {
		switch namespace := change.Object().GetNamespace(); change.Resource {
		case Snapshots.GroupResource():
			used.Insert(namespace)
			queue.Add(namespace)
			queue.Add("")
		case contents.GroupResource(), classes.GroupResource():
			queue.Add("")
			for namespace := range used {
				queue.Add(namespace)
			}
		case corev1.Resource("persistentvolumeclaims"):
			if used.Has(namespace) {
				queue.Add(namespace)
			}
		}
	})
	return queue
}

func (c *snapshotter) sync(ctx context.Context, namespace string) (err error) {
	if namespace == "" {
		return c.deleteReleased(ctx)
	}
	all, _ := c.store.List(Snapshots.GroupResource(), namespace)
	for _, obj := range all {
		if snapshot := decode[volumeSnapshot](obj); snapshot != nil && !snapshot.Status.ReadyToUse && snapshot.DeletionTimestamp == nil {
			err = errors.Join(err, c.makeReady(ctx, snapshot))
		}
	}
	return err
}

// refusal is a reason why a snapshot cannot be taken until some object changes.
type refusal string

func (r refusal) Error() string { return string(r) }

func (c *snapshotter) makeReady(ctx context.Context, snapshot *volumeSnapshot) error {
	content, err := c.bind(ctx, snapshot)
	status := snapshotStatus{}
	switch why, refused := errors.AsType[refusal](err); {
	case refused:
		if status.Error = (&failure{string(why)}); equality.Semantic.DeepEqual(status, snapshot.Status) {
			return nil
		}
	case err != nil || content == nil:
		return err
	default:
		status = snapshotStatus{Content: content.Name, CreationTime: new(metav1.Now()), ReadyToUse: true, RestoreSize: resource.NewQuantity(content.Status.RestoreSize, resource.BinarySI)}
	}
	return c.patch(ctx, Snapshots, snapshot, map[string]any{"status": status}, "status")
}

// bind returns the content of a snapshot, and makes it if need be. It is nil for the snapshot of another driver.
func (c *snapshotter) bind(ctx context.Context, snapshot *volumeSnapshot) (content *volumeSnapshotContent, err error) {
	if name := snapshot.Spec.Source.Content; name == "" {
		content, err = c.take(ctx, snapshot)
	} else if content = find[volumeSnapshotContent](c.store, contents, "", name); content == nil {
		return nil, refusal("VolumeSnapshotContent is missing")
	}
	if err != nil || content == nil || content.Spec.Driver != disk.Driver {
		return nil, err
	}
	if ref := content.Spec.Snapshot; ref.Namespace != snapshot.Namespace || ref.Name != snapshot.Name || cmp.Or(ref.UID, snapshot.UID) != snapshot.UID {
		return nil, refusal("VolumeSnapshotContent is bound to a different snapshot")
	}
	if _, err := os.Stat(c.layout.Snapshot(content.handle())); err != nil {
		return nil, refusal("the driver has no snapshot " + content.handle())
	}
	content.Status.SnapshotHandle, content.Status.ReadyToUse = content.handle(), true
	return content, errors.Join(
		c.patch(ctx, contents, content, map[string]any{"spec": map[string]any{"volumeSnapshotRef": corev1.ObjectReference{UID: snapshot.UID}}}),
		c.patch(ctx, contents, content, map[string]any{"status": content.Status}, "status"))
}

func (c *snapshotter) take(ctx context.Context, snapshot *volumeSnapshot) (*volumeSnapshotContent, error) {
	pv, err := disk.BoundVolume(ctx, c.Client, snapshot.Namespace, snapshot.Spec.Source.Claim)
	if err != nil {
		return nil, refusal("Failed to create snapshot content with error " + err.Error())
	} else if !disk.Ours(pv) {
		return nil, nil
	}
	content := find[volumeSnapshotContent](c.store, contents, "", "snapcontent-"+string(snapshot.UID))
	if content == nil {
		if content, err = c.createContent(ctx, snapshot, pv); err != nil {
			return nil, err
		}
	}
	content.Status.RestoreSize = pv.Spec.Capacity.Storage().Value()
	return content, nil
}

func (c *snapshotter) createContent(ctx context.Context, snapshot *volumeSnapshot, pv *corev1.PersistentVolume) (*volumeSnapshotContent, error) {
	content := &volumeSnapshotContent{
		TypeMeta: metav1.TypeMeta{APIVersion: version.String(), Kind: "VolumeSnapshotContent"}, ObjectMeta: metav1.ObjectMeta{Name: "snapcontent-" + string(snapshot.UID)},
	}
	all, _ := c.store.List(classes.GroupResource(), "")
	for _, obj := range all {
		if class := decode[volumeSnapshotClass](obj); class != nil && class.Driver == disk.Driver &&
			(class.Name == snapshot.Spec.Class || snapshot.Spec.Class == "" && class.Annotations[defaultClassAnnotation] == "true") {
			content.Spec.Driver, content.Spec.Class, content.Spec.DeletionPolicy = class.Driver, class.Name, class.DeletionPolicy
		}
	}
	if content.Spec.Class == "" {
		return nil, refusal(fmt.Sprintf("Failed to get snapshot class: the driver %s has no %s", disk.Driver, cmp.Or(snapshot.Spec.Class, "default class")))
	}
	content.Spec.Source.VolumeHandle = pv.Spec.CSI.VolumeHandle
	content.Spec.Snapshot = corev1.ObjectReference{APIVersion: version.String(), Kind: "VolumeSnapshot", Namespace: snapshot.Namespace, Name: snapshot.Name, UID: snapshot.UID}
	if err := disk.CopyTree(c.layout.Volume(pv.Spec.CSI.VolumeHandle), c.layout.Snapshot(content.handle())); err != nil {
		return nil, err
	}
	generic, err := runtime.DefaultUnstructuredConverter.ToUnstructured(content)
	if err == nil {
		_, err = c.Dynamic.Resource(contents).Create(ctx, &unstructured.Unstructured{Object: generic}, metav1.CreateOptions{})
	}
	return content, err
}

// deleteReleased deletes each content whose snapshot is gone and whose policy is Delete, and its data first.
func (c *snapshotter) deleteReleased(ctx context.Context) (err error) {
	all, _ := c.store.List(contents.GroupResource(), "")
	for _, obj := range all {
		content := decode[volumeSnapshotContent](obj)
		if content == nil || content.Spec.Driver != disk.Driver || content.Spec.DeletionPolicy != "Delete" || content.Spec.Snapshot.UID == "" {
			continue
		}
		ref := content.Spec.Snapshot
		if snapshot := find[volumeSnapshot](c.store, Snapshots, ref.Namespace, ref.Name); snapshot == nil || snapshot.UID != ref.UID {
			err = errors.Join(err, disk.Discard(c.layout.Snapshot(content.handle())),
				controller.IgnoreNotFound(c.Dynamic.Resource(contents).Delete(ctx, content.Name, metav1.DeleteOptions{})))
		}
	}
	return err
}

func (c *snapshotter) patch(ctx context.Context, resource schema.GroupVersionResource, obj metav1.Object, change map[string]any, subresource ...string) error {
	data, err := json.Marshal(change)
	if err == nil {
		_, err = c.Dynamic.Resource(resource).Namespace(obj.GetNamespace()).Patch(ctx, obj.GetName(), types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
	}
	return controller.IgnoreNotFound(err)
}
