package podvolume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podenv"
)

// mount maps a path in a container to a path on the host.
type mount struct {
	at, host          string
	subPath, readOnly bool
	// copyOf, if set, is a host path that is copied to the path in the host field. That is how a subPath of a ConfigMap
	// stays as it was when the ConfigMap changes.
	copyOf string
}

// ContainerMounts resolves the mounts of a container whose own files are in dir. It changes nothing on disk.
func (s *Set) ContainerMounts(dir string, spec *corev1.Container, env map[string]string) (Mounts, error) {
	volumes := *s.mounted.Load()
	mounts := Mounts{{at: "/", host: filepath.Join(dir, "root")}}
	if len(spec.VolumeDevices) > 0 {
		return nil, errors.New("volumeDevices are not simulated")
	}
	for i, m := range spec.VolumeMounts {
		v := volumes[m.Name]
		if v == nil {
			return nil, fmt.Errorf("cannot find volume %q to mount into container %q", m.Name, spec.Name)
		}
		sub := m.SubPath
		if m.SubPathExpr != "" {
			var missing []string
			if sub, missing = podenv.Expand(m.SubPathExpr, env); missing != nil {
				return nil, fmt.Errorf("missing value for %s", strings.Join(missing, ", "))
			}
		}
		if path.IsAbs(sub) || slices.Contains(strings.Split(sub, "/"), "..") {
			return nil, fmt.Errorf("unable to provision SubPath `%s`: must be a relative path without '..'", sub)
		}
		resolved := mount{at: path.Clean("/" + m.MountPath), host: disk.Confine(v.dir, sub), subPath: sub != "", readOnly: m.ReadOnly || v.sources != nil || v.readOnly}
		if v.sources != nil && sub != "" {
			resolved.copyOf, resolved.host = resolved.host, filepath.Join(dir, "subpaths", strconv.Itoa(i))
		}
		mounts = append(mounts, resolved)
	}
	return mounts, nil
}

// Mounts are the mounts of one container, with its root first.
type Mounts []mount

// Prepare creates the host paths that subPath mounts need.
func (mounts Mounts) Prepare() error {
	for _, m := range mounts {
		if err := m.prepare(); err != nil {
			return fmt.Errorf("failed to prepare subPath for volumeMount %q: %w", m.at, err)
		}
	}
	return nil
}

// ForRuntime returns the mounts in the form that a container runtime takes.
func (mounts Mounts) ForRuntime() (converted cri.Mounts) {
	for _, m := range mounts {
		converted = append(converted, cri.Mount{ContainerPath: m.at, HostPath: m.host, ReadOnly: m.readOnly})
	}
	return converted
}

func (m mount) prepare() error {
	if info, err := os.Stat(m.copyOf); m.copyOf != "" && err == nil {
		if info.IsDir() {
			return os.CopyFS(m.host, os.DirFS(m.copyOf))
		}
		return errors.Join(disk.MakeDir(filepath.Dir(m.host)), os.Link(m.copyOf, m.host))
	}
	if _, err := os.Stat(m.host); m.subPath && errors.Is(err, fs.ErrNotExist) {
		return disk.MakeDir(m.host)
	}
	return nil
}
