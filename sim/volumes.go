package sim

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

const (
	// Provisioner is the provisioner name that a StorageClass must have for the simulator to create its volumes.
	Provisioner = disk.Driver
	// ExpansionParameter of such a class says how its volumes grow:
	//
	//	online   while a pod has the volume, or when one next mounts it (the default)
	//	offline  the file system grows only when a pod next mounts the volume
	//	slow     as online, after 20 s divided by the speed
	//	never    nothing answers the request
	//	error    the back end fails, with an error that is not final
	ExpansionParameter = disk.ExpansionParameter
	// MaxSizeParameter is the StorageClass parameter that sets the largest volume size. A larger request is refused as
	// infeasible.
	MaxSizeParameter = disk.MaxSizeParameter
)

func createClasses(ctx context.Context, client kubernetes.Interface) error {
	for _, class := range []storagev1.StorageClass{
		{ObjectMeta: metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{kinds.DefaultClassAnnotation: "true"}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "expandable"}, AllowVolumeExpansion: new(true)},
		{ObjectMeta: metav1.ObjectMeta{Name: "retain"}, ReclaimPolicy: new(corev1.PersistentVolumeReclaimRetain)},
		{ObjectMeta: metav1.ObjectMeta{Name: "shared"}, AllowVolumeExpansion: new(true), VolumeBindingMode: new(storagev1.VolumeBindingImmediate)},
	} {
		if class.Provisioner = Provisioner; class.VolumeBindingMode == nil {
			class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
		}
		if _, err := client.StorageV1().StorageClasses().Create(ctx, &class, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating storage class %s: %w", class.Name, err)
		}
	}
	return nil
}

// HostPath returns the host path that stands for a path in a container. It works from when the pod's volumes are
// mounted until the pod is gone, whether or not the container runs.
func (c *Cluster) HostPath(namespace, pod, container, path string) (string, error) {
	return c.nodes.kubelet.HostPath(namespace, pod, container, path)
}

// NodePath returns the host path that stands for a path on a node, such as that of a hostPath or a local volume. It
// need not exist.
func (c *Cluster) NodePath(node, path string) string { return c.nodes.volumes.Node(node, path) }

// VolumePath returns the folder of a PersistentVolume. For a hostPath or local volume, it fails unless the node
// affinity selects exactly one node.
func (c *Cluster) VolumePath(name string) (string, error) {
	ctx := context.Background()
	pv, err := c.client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if pv.Spec.Local == nil && pv.Spec.HostPath == nil {
		return c.nodes.volumes.PersistentVolume(pv, "")
	}
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	var on []string
	for _, node := range nodes.Items {
		if storagehelpers.CheckNodeAffinity(pv, node.Labels) == nil {
			on = append(on, node.Name)
		}
	}
	if len(on) != 1 {
		return "", fmt.Errorf("volume %s is a path on %d nodes, not on one: use NodePath", name, len(on))
	}
	return c.nodes.volumes.PersistentVolume(pv, on[0])
}

// FillVolume makes a PersistentVolume count as full at its current capacity, without writing to the host's disk.
// Containers that can write to it fail for lack of space until it is expanded or free is called.
func (c *Cluster) FillVolume(name string) (free func(), err error) {
	pv, err := c.client.CoreV1().PersistentVolumes().Get(context.Background(), name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if !disk.Ours(pv) {
		return nil, fmt.Errorf("volume %s has no capacity to fill: only those of %s do", name, Provisioner)
	}
	size := pv.Spec.Capacity.Storage().Value() + 1
	c.nodes.volumes.Reserve(name, size)
	return sync.OnceFunc(func() { c.nodes.volumes.Reserve(name, -size) }), nil
}
