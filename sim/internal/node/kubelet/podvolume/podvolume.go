// Package podvolume is the kubelet's volume manager. It mounts a pod's volumes through a Backend, writes the files of
// projected ones, and does the node's part of expansion.
package podvolume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podenv"
)

// Node holds the dependencies that the volume Sets of all pods share.
type Node struct {
	controller.Env
	Backend           Backend
	Resolver          podenv.Resolver
	Claims            corelisters.PersistentVolumeClaimLister
	PersistentVolumes corelisters.PersistentVolumeLister
	Token             Token
}

// Token returns a token of a pod's service account for an audience, or for the API server if that is empty.
type Token func(pod *corev1.Pod, audience string) string

// Set is the volumes of one pod. Its methods are given the pod's latest version. Only one goroutine may call them,
// except for Mounted, ContainerMounts and LoseMemory.
type Set struct {
	*Node
	wakeAt func(time.Time)
	// mounted holds the volumes by their names in the pod's spec, once all are mounted.
	mounted atomic.Pointer[map[string]*volume]
	// attached names the PersistentVolumes that are attached to the pod.
	attached  []string
	projected projectionState
}

// NewSet returns a set with nothing mounted yet. It calls wakeAt with the time at which it next needs a Refresh.
func NewSet(node *Node, wakeAt func(time.Time)) *Set { return &Set{Node: node, wakeAt: wakeAt} }

// Mounted reports whether every volume of the pod has its folder.
func (s *Set) Mounted() bool { return s.mounted.Load() != nil }

// Writable returns the folders of the mounted volumes that the pod may write to.
func (s *Set) Writable() (dirs []string) {
	for _, v := range *s.mounted.Load() {
		if v.sources == nil && !v.readOnly {
			dirs = append(dirs, v.dir)
		}
	}
	return dirs
}

// LoseMemory empties the volumes that are held in the node's memory. No container of the pod may be running.
func (s *Set) LoseMemory() (err error) {
	for _, v := range ptr.Deref(s.mounted.Load(), nil) {
		if v.inMemory {
			err = errors.Join(err, disk.Discard(v.dir), disk.MakeDir(v.dir))
		}
	}
	return err
}

// Refresh keeps mounted volumes current: it updates projected files, and grows file systems that can grow online.
func (s *Set) Refresh(ctx context.Context, pod *corev1.Pod) error {
	if err := s.RefreshProjections(ctx, pod, false); err != nil {
		return err
	}
	return s.expandVolumes(ctx, pod, false)
}

// Detach frees the pod's PersistentVolumes for other pods.
func (s *Set) Detach(pod *corev1.Pod) {
	for _, name := range s.attached {
		s.Backend.Detach(name, pod.UID)
	}
	s.attached = nil
}

// volume is a volume of a pod, once it is on the node.
type volume struct {
	dir      string
	readOnly bool
	// inMemory is true for an emptyDir with the medium Memory.
	inMemory bool
	// claim and pv are set only for a volume that comes from a PersistentVolumeClaim.
	claim string
	pv    *corev1.PersistentVolume
	// size is the largest capacity that the PVC's status has reported. Only the pod's worker uses it.
	size int64
	// sources is set for a configMap, secret, downwardAPI or projected volume, whose files the kubelet writes.
	sources []corev1.VolumeProjection
	// mode is that of such a file, unless its item has another.
	mode int32
}

// Mount mounts every volume of the pod, writes projected files and finishes pending expansions. It may be called again
// after an error.
func (s *Set) Mount(ctx context.Context, pod *corev1.Pod) error {
	volumes := map[string]*volume{}
	for i := range pod.Spec.Volumes {
		spec := &pod.Spec.Volumes[i]
		v, err := s.mountVolume(ctx, pod, spec)
		if err != nil {
			return s.mountFailed(pod, spec.Name, err)
		}
		v.readOnly = spec.PersistentVolumeClaim != nil && spec.PersistentVolumeClaim.ReadOnly
		v.inMemory = spec.EmptyDir != nil && spec.EmptyDir.Medium == corev1.StorageMediumMemory
		volumes[spec.Name] = v
	}
	s.mounted.Store(&volumes)
	if err := s.RefreshProjections(ctx, pod, true); err != nil {
		return err
	}
	return s.expandVolumes(ctx, pod, true)
}

func (s *Set) mountFailed(pod *corev1.Pod, name string, err error) error {
	if _, ok := errors.AsType[attachError](err); ok {
		s.Recorder.Event(pod, corev1.EventTypeWarning, "FailedAttachVolume", err.Error())
	} else {
		s.Recorder.Eventf(pod, corev1.EventTypeWarning, "FailedMount", "MountVolume.SetUp failed for volume %q : %v", name, err)
	}
	return err
}

type attachError struct{ error }

func (s *Set) mountVolume(ctx context.Context, pod *corev1.Pod, spec *corev1.Volume) (*volume, error) {
	if claim := disk.ClaimName(pod, spec); claim != "" {
		return s.mountClaim(ctx, pod, claim)
	}
	sources, mode := projectionsOf(spec)
	if sources != nil {
		// As in a real kubelet, projected files are written into an emptyDir.
		spec = &corev1.Volume{Name: spec.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	}
	dir, err := s.Backend.MountInline(pod, spec)
	return &volume{dir: dir, sources: sources, mode: ptr.Deref(mode, 0)}, err
}

func (s *Set) mountClaim(ctx context.Context, pod *corev1.Pod, name string) (*volume, error) {
	claim, err := s.Client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return nil, fmt.Errorf("error processing PVC %s/%s: PVC is not bound", claim.Namespace, name)
	}
	if claim.DeletionTimestamp != nil && !slices.Contains(claim.Finalizers, disk.ClaimProtection) {
		return nil, fmt.Errorf("error processing PVC %s/%s: PVC is being deleted", claim.Namespace, name)
	}
	pv, err := s.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if node, err := s.Resolver.Nodes.Get(pod.Spec.NodeName); err == nil {
		if err := storagehelpers.CheckNodeAffinity(pv, node.Labels); err != nil {
			return nil, fmt.Errorf("NodeAffinity check failed for volume %q: %w", pv.Name, err)
		}
	}
	dir, err := s.Backend.MountPersistent(pv, pod.Spec.NodeName)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(s.attached, pv.Name) {
		if err := s.Backend.Attach(pv, pod); err != nil {
			return nil, attachError{err}
		}
		s.attached = append(s.attached, pv.Name)
	}
	return &volume{dir: dir, claim: name, pv: pv, size: claim.Status.Capacity.Storage().Value()}, nil
}
