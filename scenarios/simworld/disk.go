package simworld

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

const dataPath = "/var/lib/etcd"

// Lacks returns the reason why the simulator does not offer a capability, or "" if it does.
func (*World) Lacks(need world.Need) string { return Provider{}.Lacks(need) }

// Signal sends a signal to the child process that is the pod's first container.
func (w *World) Signal(_ context.Context, pod *corev1.Pod, signal syscall.Signal) error {
	return w.cluster.SignalContainer(pod.Namespace, pod.Name, pod.Spec.Containers[0].Name, signal)
}

// MemberDisk returns the host folder that a pod has mounted for etcd's data.
func (w *World) MemberDisk(_ context.Context, pod *corev1.Pod) (world.Disk, error) {
	dir, err := w.cluster.HostPath(pod.Namespace, pod.Name, "etcd", dataPath)
	return disk{dir, w.cluster}, err
}

// VolumeDisk returns the host folder of a PersistentVolume.
func (w *World) VolumeDisk(_ context.Context, volume *corev1.PersistentVolume) (world.Disk, error) {
	dir, err := w.cluster.VolumePath(volume.Name)
	return disk{dir, w.cluster}, err
}

// NodeDisk returns the host folder that stands for a path on a node.
func (w *World) NodeDisk(_ context.Context, node, path string) (world.Disk, error) {
	return disk{w.cluster.NodePath(node, path), w.cluster}, nil
}

// Fill makes a volume count as full, without using space on the host.
func (w *World) Fill(_ context.Context, _ *corev1.Pod, volume *corev1.PersistentVolume) error {
	_, err := w.cluster.FillVolume(volume.Name)
	return err
}

// FailWrites makes containers' writes fail in the host folder that a pod has mounted for etcd's data.
func (w *World) FailWrites(pod *corev1.Pod, errno syscall.Errno) (func(), error) {
	dir, err := w.cluster.HostPath(pod.Namespace, pod.Name, "etcd", dataPath)
	if err != nil {
		return nil, err
	}
	return w.cluster.FailWrites(dir, errno)
}

// disk is a folder of the host. Each change to it is synced, so that no power cut undoes what a step has done.
type disk struct {
	dir     string
	cluster *sim.Cluster
}

func (d disk) path(name string) string { return filepath.Join(d.dir, name) }

func (d disk) sync(name string) { d.cluster.SyncPath(d.path(name)) }

func (d disk) List(context.Context) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(d.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && name == ".":
		case err != nil:
			return err
		case entry.IsDir():
			names = append(names, name+"/")
		default:
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func (d disk) Read(_ context.Context, name string) ([]byte, error) { return os.ReadFile(d.path(name)) }

func (d disk) Write(_ context.Context, name string, content []byte) error {
	defer d.sync(name)
	if err := os.MkdirAll(filepath.Dir(d.path(name)), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

func (d disk) MakeDir(_ context.Context, name string, mode fs.FileMode) error {
	defer d.sync(name)
	return errors.Join(os.MkdirAll(d.path(name), mode), os.Chmod(d.path(name), mode))
}

func (d disk) Symlink(_ context.Context, target, name string) error {
	defer d.sync(name)
	return os.Symlink(target, d.path(name))
}

func (d disk) Remove(_ context.Context, name string) error {
	defer d.sync(name)
	return os.RemoveAll(d.path(name))
}

func (d disk) Copy(_ context.Context, from, to string) error {
	defer d.sync(to)
	return os.CopyFS(d.path(to), os.DirFS(d.path(from)))
}

func (d disk) Lock(ctx context.Context, name string) (func(), error) {
	f, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { _ = f.Close() })
	err = wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
		return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil, nil
	})
	if err != nil {
		release()
	}
	return release, err
}
