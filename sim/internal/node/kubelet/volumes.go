package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// volume is a volume of a pod, once it is on the node.
type volume struct {
	dir string
	// claim and pv are set for a claim.
	claim string
	pv    *corev1.PersistentVolume
	size  int64 // the largest capacity seen; only the worker's goroutine uses it
	// sources is set for a volume whose files the kubelet writes.
	sources []corev1.VolumeProjection
}

// mountVolumes succeeds only once every volume is ready.
func (w *worker) mountVolumes(ctx context.Context) error {
	volumes := map[string]*volume{}
	for i := range w.pod.Spec.Volumes {
		spec := &w.pod.Spec.Volumes[i]
		v, err := w.mountVolume(ctx, spec)
		if err != nil {
			return w.mountFailed(spec.Name, err)
		}
		volumes[spec.Name] = v
	}
	w.mounted.Store(&volumes)
	if err := w.refreshProjections(ctx, true); err != nil {
		return err
	}
	return w.expandVolumes(ctx, true)
}

func (w *worker) mountFailed(name string, err error) error {
	if _, ok := errors.AsType[attachError](err); ok {
		w.Recorder.Event(w.pod, corev1.EventTypeWarning, "FailedAttachVolume", err.Error())
	} else {
		w.Recorder.Eventf(w.pod, corev1.EventTypeWarning, "FailedMount", "MountVolume.SetUp failed for volume %q : %v", name, err)
	}
	return err
}

type attachError struct{ error }

func (w *worker) mountVolume(ctx context.Context, spec *corev1.Volume) (*volume, error) {
	own := &volume{dir: filepath.Join(w.Layout.Pod(w.pod), "volumes", spec.Name), sources: projectionsOf(spec)}
	switch claim := disk.ClaimName(w.pod, spec); {
	case claim != "":
		return w.mountClaim(ctx, claim)
	case spec.EmptyDir != nil || own.sources != nil:
		return own, disk.MakeDir(own.dir)
	case spec.HostPath != nil:
		dir := w.Layout.Node(w.pod.Spec.NodeName, spec.HostPath.Path)
		return &volume{dir: dir}, checkHostPath(dir, spec.HostPath)
	case spec.NFS != nil:
		dir := w.Layout.NFS(spec.NFS.Server, spec.NFS.Path)
		return &volume{dir: dir}, disk.MakeDir(dir)
	}
	return nil, errors.New("its source is not simulated: use a claim, emptyDir, hostPath, nfs, configMap, secret, downwardAPI or projected")
}

func (w *worker) mountClaim(ctx context.Context, name string) (*volume, error) {
	claim, err := w.Client.CoreV1().PersistentVolumeClaims(w.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return nil, fmt.Errorf("error processing PVC %s/%s: PVC is not bound", claim.Namespace, name)
	}
	if claim.DeletionTimestamp != nil && !slices.Contains(claim.Finalizers, disk.ClaimProtection) {
		return nil, fmt.Errorf("error processing PVC %s/%s: PVC is being deleted", claim.Namespace, name)
	}
	pv, err := w.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if node, err := w.nodes.Get(w.pod.Spec.NodeName); err == nil {
		if err := storagehelpers.CheckNodeAffinity(pv, node.Labels); err != nil {
			return nil, fmt.Errorf("NodeAffinity check failed for volume %q: %w", pv.Name, err)
		}
	}
	dir, err := w.Layout.PersistentVolume(pv, w.pod.Spec.NodeName)
	switch {
	case err != nil:
	case pv.Spec.HostPath != nil:
		err = checkHostPath(dir, pv.Spec.HostPath)
	case pv.Spec.Local != nil:
		if _, missing := os.Stat(dir); missing != nil {
			err = fmt.Errorf("path %q does not exist", pv.Spec.Local.Path)
		}
	default:
		err = disk.MakeDir(dir)
	}
	if err != nil {
		return nil, err
	}
	if !slices.Contains(w.attached, pv.Name) {
		if err := w.Attachments.Attach(pv, w.pod); err != nil {
			return nil, attachError{err}
		}
		w.attached = append(w.attached, pv.Name)
	}
	return &volume{dir: dir, claim: name, pv: pv, size: claim.Status.Capacity.Storage().Value()}, nil
}

// checkHostPath creates a missing path that has no type, as a container runtime does.
func checkHostPath(name string, source *corev1.HostPathVolumeSource) error {
	kind := ptr.Deref(source.Type, corev1.HostPathUnset)
	info, err := os.Stat(name)
	missing := errors.Is(err, fs.ErrNotExist)
	switch kind {
	case corev1.HostPathUnset, corev1.HostPathDirectoryOrCreate, corev1.HostPathDirectory:
		if missing && kind != corev1.HostPathDirectory {
			return disk.MakeDir(name)
		}
		if err != nil || !info.IsDir() && kind != corev1.HostPathUnset {
			return fmt.Errorf("hostPath type check failed: %s is not a directory", source.Path)
		}
	case corev1.HostPathFileOrCreate, corev1.HostPathFile:
		if missing && kind == corev1.HostPathFileOrCreate {
			return os.WriteFile(name, nil, 0o644)
		}
		if err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("hostPath type check failed: %s is not a file", source.Path)
		}
	default:
		return fmt.Errorf("hostPath type %s is not simulated", kind)
	}
	return nil
}
