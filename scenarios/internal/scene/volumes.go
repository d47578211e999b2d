package scene

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// VolumeOf returns the PersistentVolume to which a claim of the scenario's namespace is bound.
func (s *Scene) VolumeOf(claimName string) (*corev1.PersistentVolume, error) {
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	if err := s.Kube.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace(), Name: claimName}, claim); err != nil {
		return nil, err
	}
	return volume, s.Kube.Get(s.Ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume)
}

// MemberDisk opens the directory in which the named pod keeps its data.
func (c *Cluster) MemberDisk(name string) (world.Disk, error) {
	pod, err := c.Pod(name)
	if err != nil {
		return nil, err
	}
	return c.scene.World.MemberDisk(c.scene.Ctx, pod)
}

// Volume is storage whose files a scenario can read: a PersistentVolume, or the scenario's scratch directory on a node. The
// latter has no namespace.
type Volume struct {
	Name, Namespace string
	UID             types.UID
	Disk            world.Disk
}

// OpenVolumes opens as many of the scenario's volumes as it can. The error describes the others, which are not directories
// on a node or have just been deleted.
func (s *Scene) OpenVolumes() (open []Volume, err error) {
	for _, v := range recorder.Current[*corev1.PersistentVolume](s.Recorder) {
		if ref := v.Spec.ClaimRef; ref != nil && slices.Contains(s.Namespaces, ref.Namespace) && v.DeletionTimestamp == nil {
			disk, openErr := s.World.VolumeDisk(s.Ctx, v)
			if openErr == nil {
				open = append(open, Volume{v.Name, ref.Namespace, v.UID, disk})
			} else if v.Status.Phase == corev1.VolumeBound {
				err = errors.Join(err, openErr)
			}
		}
	}
	for _, node := range s.HostPathNodes {
		disk, openErr := s.World.NodeDisk(s.Ctx, node, s.Scratch())
		if err = errors.Join(err, openErr); openErr == nil {
			open = append(open, Volume{Name: "node/" + node, UID: types.UID(node), Disk: disk})
		}
	}
	return open, err
}

// ListVolumes records which etcd databases and snapshots each volume holds, so that the checks can notice lost data.
// tampered names the files and directories that the scenario itself has just changed, whose loss is not blamed on the
// operator. It does nothing without access to the nodes' files.
func (s *Scene) ListVolumes(tampered ...string) (err error) {
	if s.World.Lacks(world.NodeAccess) != "" {
		return nil
	}
	volumes, _ := s.OpenVolumes() // A volume that cannot be opened is judged by its API objects alone.
	for _, v := range volumes {
		err = errors.Join(err, s.Recorder.List(s.Ctx, v.Name, v.UID, v.Disk, tampered...))
	}
	return err
}
