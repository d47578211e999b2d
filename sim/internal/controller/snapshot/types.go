// Package snapshot takes VolumeSnapshots of the simulator's own volumes, by copying their folders.
//
// Their kinds are CRDs, whose Go types are in a module that nothing else here needs, so this package declares the
// fields that it uses.
package snapshot

import (
	"cmp"
	_ "embed"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// Definitions has the CRDs of the three kinds, and the default class.
//
//go:embed definitions.yaml
var Definitions []byte

var (
	version = schema.GroupVersion{Group: "snapshot.storage.k8s.io", Version: "v1"}
	// Snapshots is the resource of VolumeSnapshots.
	Snapshots = version.WithResource("volumesnapshots")
	contents  = version.WithResource("volumesnapshotcontents")
	classes   = version.WithResource("volumesnapshotclasses")
)

const defaultClassAnnotation = "snapshot.storage.kubernetes.io/is-default-class"

type volumeSnapshot struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Source struct {
			Claim   string `json:"persistentVolumeClaimName"`
			Content string `json:"volumeSnapshotContentName"`
		} `json:"source"`
		Class string `json:"volumeSnapshotClassName"`
	} `json:"spec"`
	Status snapshotStatus `json:"status"`
}

type snapshotStatus struct {
	Content      string             `json:"boundVolumeSnapshotContentName,omitempty"`
	CreationTime *metav1.Time       `json:"creationTime,omitempty"`
	ReadyToUse   bool               `json:"readyToUse"`
	RestoreSize  *resource.Quantity `json:"restoreSize,omitempty"`
	Error        *failure           `json:"error"`
}

type failure struct {
	Message string `json:"message"`
}

type volumeSnapshotContent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Driver         string                 `json:"driver"`
		DeletionPolicy string                 `json:"deletionPolicy"`
		Class          string                 `json:"volumeSnapshotClassName,omitempty"`
		Snapshot       corev1.ObjectReference `json:"volumeSnapshotRef"`
		Source         struct {
			VolumeHandle   string `json:"volumeHandle,omitempty"`
			SnapshotHandle string `json:"snapshotHandle,omitempty"`
		} `json:"source"`
	} `json:"spec"`
	Status contentStatus `json:"status,omitzero"`
}

type contentStatus struct {
	SnapshotHandle string `json:"snapshotHandle"`
	ReadyToUse     bool   `json:"readyToUse"`
	RestoreSize    int64  `json:"restoreSize,omitempty"`
}

// handle names the folder that has the content's data.
func (c *volumeSnapshotContent) handle() string { return cmp.Or(c.Spec.Source.SnapshotHandle, c.Name) }

type volumeSnapshotClass struct {
	metav1.ObjectMeta `json:"metadata"`
	Driver            string `json:"driver"`
	DeletionPolicy    string `json:"deletionPolicy"`
}

// decode returns a stored object as a T, or nil if there is none or it does not fit.
func decode[T any](obj store.Object) *T {
	typed := new(T)
	if generic, ok := obj.(*unstructured.Unstructured); !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(generic.Object, typed) != nil {
		return nil
	}
	return typed
}

func find[T any](s *store.Store, resource schema.GroupVersionResource, namespace, name string) *T {
	return decode[T](s.Get(resource.GroupResource(), store.Key{Namespace: namespace, Name: name}))
}

// Source returns the handle of a VolumeSnapshot's data, and the least size of a claim that is made from it.
func Source(s *store.Store, namespace, name string) (handle string, size resource.Quantity, err error) {
	snapshot := find[volumeSnapshot](s, Snapshots, namespace, name)
	if snapshot == nil {
		return "", size, fmt.Errorf("error getting snapshot %s: it does not exist", name)
	}
	content := find[volumeSnapshotContent](s, contents, "", snapshot.Status.Content)
	if content == nil || !snapshot.Status.ReadyToUse || snapshot.DeletionTimestamp != nil || content.Spec.Driver != disk.Driver {
		return "", size, fmt.Errorf("snapshot %s is not Ready", name)
	}
	return content.handle(), ptr.Deref(snapshot.Status.RestoreSize, size), nil
}
