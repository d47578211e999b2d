package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Folders is the volume backend in which each volume is a plain folder of the host. It measures how full a volume is,
// but it cannot make a write fail.
type Folders struct {
	Layout
	Attachments
	Reservations
}

// MountInline returns the folder of a volume that a pod defines in its own spec, and creates it if need be.
func (f *Folders) MountInline(pod *corev1.Pod, spec *corev1.Volume) (dir string, err error) {
	switch {
	case spec.EmptyDir != nil:
		dir = filepath.Join(f.Pod(pod), "volumes", spec.Name)
		return dir, MakeDir(dir)
	case spec.HostPath != nil:
		dir = f.Node(pod.Spec.NodeName, spec.HostPath.Path)
		return dir, checkHostPath(dir, spec.HostPath)
	case spec.NFS != nil:
		dir = f.NFS(spec.NFS.Server, spec.NFS.Path)
		return dir, MakeDir(dir)
	}
	return "", errors.New("its source is not simulated: use a claim, emptyDir, hostPath, nfs, configMap, secret, downwardAPI or projected")
}

// MountPersistent returns the folder of a PersistentVolume on a node. It creates the folder unless the volume's source
// requires it to exist.
func (f *Folders) MountPersistent(pv *corev1.PersistentVolume, node string) (dir string, err error) {
	dir, err = f.PersistentVolume(pv, node)
	switch {
	case err != nil:
	case pv.Spec.HostPath != nil:
		err = checkHostPath(dir, pv.Spec.HostPath)
	case pv.Spec.Local != nil:
		if _, missing := os.Stat(dir); missing != nil {
			err = fmt.Errorf("path %q does not exist", pv.Spec.Local.Path)
		}
	default:
		err = MakeDir(dir)
	}
	return dir, err
}

// Used returns the bytes that a volume's files take up, plus the bytes that a test has reserved to fill it.
func (f *Folders) Used(pv *corev1.PersistentVolume, dir string) int64 {
	return usage(dir) + f.reserved(pv.Name)
}

// checkHostPath checks a hostPath volume against its type. If it has no type and the path is missing, it creates the
// path, as a container runtime does.
func checkHostPath(name string, source *corev1.HostPathVolumeSource) error {
	kind := ptr.Deref(source.Type, corev1.HostPathUnset)
	info, err := os.Stat(name)
	missing := errors.Is(err, fs.ErrNotExist)
	switch kind {
	case corev1.HostPathUnset, corev1.HostPathDirectoryOrCreate, corev1.HostPathDirectory:
		if missing && kind != corev1.HostPathDirectory {
			return MakeDir(name)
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
