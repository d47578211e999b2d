package kubeworld

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// pathAttribute is where the CSI driver for tests says at which path the nodes have a volume.
const pathAttribute = "sim.holdfast.dev/path"

// Signal sends a signal to the processes of a pod's first container, which it finds on the node by their control group.
func (s *shared) Signal(ctx context.Context, pod *corev1.Pod, signal syscall.Signal) error {
	for _, c := range pod.Status.ContainerStatuses {
		if _, id, _ := strings.Cut(c.ContainerID, "://"); c.Name == pod.Spec.Containers[0].Name && id != "" {
			_, err := s.run(ctx, pod.Spec.NodeName, `
				for file in $(grep -ls "$2" /proc/[0-9]*/cgroup); do pid=${file#/proc/}; kill "-$1" "${pid%/*}"; sent=1; done
				[ -n "$sent" ]`, strconv.Itoa(int(signal)), id)
			return err
		}
	}
	return fmt.Errorf("pod %s has no container yet", pod.Name)
}

// MemberDisk returns a pod's data directory. It looks among the kubelet's own mounts, so it works for every kind of
// volume.
func (s *shared) MemberDisk(ctx context.Context, pod *corev1.Pod) (world.Disk, error) {
	dir, err := s.run(ctx, pod.Spec.NodeName, `
		for dir in "$1"/volume-subpaths/*/etcd/0 "$1"/volumes/kubernetes.io~empty-dir/etcd-data; do
			if [ -d "$dir" ]; then printf %s "$dir"; exit; fi
		done
		exit 1`, path.Join(hostRoot, "var/lib/kubelet/pods", string(pod.UID)))
	return disk{s, pod.Spec.NodeName, dir}, err
}

func (s *shared) VolumeDisk(ctx context.Context, v *corev1.PersistentVolume) (world.Disk, error) {
	var dir string
	switch {
	case v.Spec.HostPath != nil:
		dir = v.Spec.HostPath.Path
	case v.Spec.Local != nil:
		dir = v.Spec.Local.Path
	case v.Spec.CSI != nil && v.Spec.CSI.VolumeAttributes[pathAttribute] != "":
		dir = v.Spec.CSI.VolumeAttributes[pathAttribute]
	default:
		return nil, fmt.Errorf("volume %s is no path on a node", v.Name)
	}
	nodes, err := s.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		if len(node.Spec.Taints) == 0 && volume.CheckNodeAffinity(v, node.Labels) == nil {
			return s.NodeDisk(ctx, node.Name, dir)
		}
	}
	return nil, fmt.Errorf("no node has volume %s", v.Name)
}

func (s *shared) NodeDisk(_ context.Context, node, dir string) (world.Disk, error) {
	return disk{s, node, path.Join(hostRoot, dir)}, nil
}

// Fill writes zeros to a pod's volume until it is full. It stops just past the volume's capacity, in case that is not
// enforced.
func (s *shared) Fill(ctx context.Context, pod *corev1.Pod, v *corev1.PersistentVolume) error {
	d, err := s.MemberDisk(ctx, pod)
	if err != nil {
		return err
	}
	_, err = s.run(ctx, pod.Spec.NodeName, `dd if=/dev/zero of="$1/filler" bs=1048576 count="$2" 2>&1 | grep -q 'No space'`,
		d.(disk).dir, fmt.Sprint(v.Spec.Capacity.Storage().Value()>>20+1))
	return err
}

// disk is a [world.Disk] whose methods run shell commands on a node.
type disk struct {
	*shared
	node, dir string
}

func (d disk) do(ctx context.Context, script string, args ...string) error {
	_, err := d.run(ctx, d.node, script, args...)
	return err
}

func (d disk) path(name string) string { return path.Join(d.dir, name) }

func (d disk) List(ctx context.Context) ([]string, error) {
	out, err := d.run(ctx, d.node, `[ -d "$1" ] || exit 0; cd "$1"
		find . -mindepth 1 2>/dev/null | while read -r name; do
			if [ -d "$name" ] && [ ! -L "$name" ]; then echo "${name#./}/"; else echo "${name#./}"; fi
		done`, d.dir)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

func (d disk) Read(ctx context.Context, name string) ([]byte, error) {
	content, err := d.run(ctx, d.node, `cat "$1"`, d.path(name))
	return []byte(content), err
}

// Write writes a file, and verifies its checksum. The check also keeps the shell's standard output open to the end,
// which matters because containerd drops the rest of a command's input once its output is closed.
func (d disk) Write(ctx context.Context, name string, content []byte) error {
	return d.stream(ctx, d.node, bytes.NewReader(content), io.Discard, `umask 0; mkdir -p "${1%/*}"; cat 1<>"$1"
		[ "$(head -c "$2" "$1" | sha256sum)" = "$3  -" ] || { echo "the file does not hold what was sent" >&2; exit 1; }`,
		d.path(name), strconv.Itoa(len(content)), fmt.Sprintf("%x", sha256.Sum256(content)))
}

func (d disk) MakeDir(ctx context.Context, name string, mode fs.FileMode) error {
	return d.do(ctx, `mkdir -p "$1"; chmod "$2" "$1"`, d.path(name), fmt.Sprintf("%o", mode))
}

func (d disk) Symlink(ctx context.Context, target, name string) error {
	return d.do(ctx, `ln -s "$1" "$2"`, target, d.path(name))
}

func (d disk) Remove(ctx context.Context, name string) error {
	return d.do(ctx, `rm -rf "$1"`, d.path(name))
}

func (d disk) Copy(ctx context.Context, from, to string) error {
	return d.do(ctx, `cp -a "$1" "$2"`, d.path(from), d.path(to))
}

// Lock takes an flock on a file through a shell on the node, which keeps the lock until its input is closed.
func (d disk) Lock(ctx context.Context, name string) (func(), error) {
	in, letGo := io.Pipe()
	locked, out := io.Pipe()
	go func() {
		out.CloseWithError(d.stream(context.WithoutCancel(ctx), d.node, in, out, `exec 3<"$1"; flock 3; echo; read -r _ || true`, d.path(name)))
	}()
	release := sync.OnceFunc(func() { _, _ = letGo.Close(), locked.Close() })
	defer context.AfterFunc(ctx, release)()
	_, err := locked.Read(make([]byte, 1))
	return release, err
}
