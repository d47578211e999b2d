// Package disk is the simulated storage: where each volume and each node's
// files are on the host, how much of a volume is used, and who has it attached.
package disk

import (
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Driver is the name of the simulator's provisioner and CSI driver.
const Driver = "volumes.sim.holdfast.dev"

// maxLinks bounds the symbolic links that one path may lead through.
const maxLinks = 40

// Layout is the path of the simulator's folder on the host. Its methods say where each thing is kept below it.
type Layout string

// Prepare makes the folder of the pods' files. Only its owner can enter it, since tokens and Secrets are mounted from it.
func (l Layout) Prepare() error { return os.MkdirAll(filepath.Join(string(l), "pods"), 0o700) }

// Volume returns the host folder of the volume that the simulator's CSI driver provisioned with the given handle.
func (l Layout) Volume(handle string) string {
	return filepath.Join(string(l), "volumes", segment(handle))
}

// Snapshot returns the host folder of the snapshot with the given handle.
func (l Layout) Snapshot(handle string) string {
	return filepath.Join(string(l), "snapshots", segment(handle))
}

// Node returns the host path that stands for a path on a node.
func (l Layout) Node(node, name string) string {
	return Confine(filepath.Join(string(l), "nodes", segment(node)), name)
}

// NFS returns the host path that stands for a path on an NFS server, which is the same for every node.
func (l Layout) NFS(server, name string) string {
	return Confine(filepath.Join(string(l), "nfs", segment(server)), name)
}

// Pod returns the host folder that holds a pod's inline volumes, such as emptyDirs, and its containers' root folders.
func (l Layout) Pod(pod *corev1.Pod) string {
	return filepath.Join(string(l), "pods", string(pod.UID))
}

// Logs is the folder of a pod's logs, which outlives the pod.
func (l Layout) Logs(pod *corev1.Pod) string {
	return filepath.Join(string(l), "logs", segment(pod.Namespace), fmt.Sprintf("%.200s_%s", segment(pod.Name), pod.UID))
}

// PersistentVolume is where a volume's data is for a pod on the given node.
func (l Layout) PersistentVolume(pv *corev1.PersistentVolume, node string) (string, error) {
	switch source := pv.Spec.PersistentVolumeSource; {
	case Ours(pv):
		return l.Volume(source.CSI.VolumeHandle), nil
	case source.CSI != nil:
		return l.Volume(pv.Name), nil
	case source.NFS != nil:
		return l.NFS(source.NFS.Server, source.NFS.Path), nil
	case source.Local != nil:
		return l.Node(node, source.Local.Path), nil
	case source.HostPath != nil:
		return l.Node(node, source.HostPath.Path), nil
	}
	return "", fmt.Errorf("the source of volume %s is not simulated: use csi, local, hostPath or nfs", pv.Name)
}

// Ours reports whether a volume belongs to the simulator's driver.
func Ours(pv *corev1.PersistentVolume) bool {
	return pv.Spec.CSI != nil && pv.Spec.CSI.Driver == Driver
}

// segment escapes any text so that it can serve as one file name.
func segment(text string) string {
	if strings.Trim(text, ".") == "" {
		return "%" + text
	}
	return url.PathEscape(text)
}

// Confine returns the host path of name, resolved as if under chroot(root), so that neither ".." nor a symbolic link
// leads out of root. The result need not exist.
func Confine(root, name string) string {
	done, todo := "/", strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		next := path.Join(done, todo[0])
		todo = todo[1:]
		target, err := os.Readlink(filepath.Join(root, next))
		switch {
		case err != nil || next == "/":
			done = next
		case links == maxLinks:
			return filepath.Join(root, next+".too-many-links")
		default:
			links++
			// A symbolic link that was created from the host may have a target that already begins with root, so strip
			// that prefix.
			if target = strings.TrimPrefix(target, root); path.IsAbs(target) {
				done = "/"
			}
			todo = append(strings.Split(target, "/"), todo...)
		}
	}
	return filepath.Join(root, done)
}

// MakeDir makes a folder, and its parents, that any user could write to.
func MakeDir(dir string) error { return os.MkdirAll(dir, 0o777) }
