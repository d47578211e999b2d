package kubelet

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
)

// mount is a path of a container and its place on the host.
type mount struct {
	at, host string
	subPath  bool
	// frozen, if set, is copied to host. A subPath of a ConfigMap does not follow its updates.
	frozen string
}

// resolveMounts returns the root first, and changes nothing.
func resolveMounts(dir string, spec *corev1.Container, volumes map[string]*volume, env map[string]string) ([]mount, error) {
	mounts := []mount{{at: "/", host: filepath.Join(dir, "root")}}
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
			if sub, missing = expand(m.SubPathExpr, env); missing != nil {
				return nil, fmt.Errorf("missing value for %s", strings.Join(missing, ", "))
			}
		}
		if path.IsAbs(sub) || slices.Contains(strings.Split(sub, "/"), "..") {
			return nil, fmt.Errorf("unable to provision SubPath `%s`: must be a relative path without '..'", sub)
		}
		resolved := mount{at: path.Clean("/" + m.MountPath), host: disk.Confine(v.dir, sub), subPath: sub != ""}
		if v.sources != nil && sub != "" {
			resolved.frozen, resolved.host = resolved.host, filepath.Join(dir, "subpaths", strconv.Itoa(i))
		}
		mounts = append(mounts, resolved)
	}
	return mounts, nil
}

func hostPaths(mounts []mount) map[string]string {
	paths := map[string]string{}
	for _, m := range mounts {
		paths[m.at] = m.host
	}
	return paths
}

// makeMounts creates what is missing, and links each mount into the root, for programs that come upon it from above.
func makeMounts(mounts []mount) error {
	root := mounts[0].host
	if err := disk.MakeDir(root); err != nil {
		return err
	}
	for _, m := range mounts[1:] {
		if err := m.make(); err != nil {
			return fmt.Errorf("failed to prepare subPath for volumeMount %q: %w", m.at, err)
		}
		nested := slices.ContainsFunc(mounts[1:], func(outer mount) bool { return strings.HasPrefix(m.at, outer.at+"/") })
		if link := filepath.Join(root, m.at); !nested && m.at != "/" {
			if err := errors.Join(disk.MakeDir(filepath.Dir(link)), os.Symlink(m.host, link)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m mount) make() error {
	if info, err := os.Stat(m.frozen); m.frozen != "" && err == nil {
		if info.IsDir() {
			return os.CopyFS(m.host, os.DirFS(m.frozen))
		}
		return errors.Join(disk.MakeDir(filepath.Dir(m.host)), os.Link(m.frozen, m.host))
	}
	if _, err := os.Stat(m.host); m.subPath && errors.Is(err, fs.ErrNotExist) {
		return disk.MakeDir(m.host)
	}
	return nil
}
