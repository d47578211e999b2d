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

func (s *Scene) VolumeOf(claimName string) (*corev1.PersistentVolume, error) {
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	if err := s.Kube.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace(), Name: claimName}, claim); err != nil {
		return nil, err
	}
	return volume, s.Kube.Get(s.Ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume)
}

func (c *Cluster) MemberDisk(name string) (world.Disk, error) {
	pod, err := c.Pod(name)
	if err != nil {
		return nil, err
	}
	return c.scene.World.MemberDisk(c.scene.Ctx, pod)
}

// Volume is a PersistentVolume of the scenario, or with no namespace its directory on a node.
type Volume struct {
	Name, Namespace string
	UID             types.UID
	Disk            world.Disk
}

// OpenVolumes gives those that it can. The error is for the others, which are no directory of a node or have just gone.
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

// ListVolumes records what the volumes hold, where the world lets a scenario look. tampered names the directories and
// files that the scenario has just changed.
func (s *Scene) ListVolumes(tampered ...string) (err error) {
	if s.World.Lacks(world.NodeAccess) != "" {
		return nil
	}
	volumes, _ := s.OpenVolumes() // The others are held to the promise by their objects alone.
	for _, v := range volumes {
		err = errors.Join(err, s.Recorder.List(s.Ctx, v.Name, v.UID, v.Disk, tampered...))
	}
	return err
}
