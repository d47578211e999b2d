// Package reexec is the container runtime for Go programs. A container is the running binary, executed again as one of
// the programs that were given to sim.Main. It gets no Linux namespaces, so the runtime rewrites the paths and listen
// addresses in its arguments and environment instead.
package reexec

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/process"
)

// Runtime runs Go programs as child processes.
type Runtime struct {
	// Host starts the child processes. It may be nil if no image has a file.
	Host *process.Host
	// PageCache, if set, records the syncs of the containers.
	PageCache *pagecache.Cache
	// Proxy is the address through which a container reaches the simulated network.
	Proxy string
	// Speed is how many times faster than real time the simulator runs. A program may divide its own timeouts by it.
	Speed float64
}

// Create makes the container's root folder, with the image's files and a link to each mount.
func (r *Runtime) Create(config cri.Config, image cri.Image) (cri.Container, error) {
	c := &container{Config: config, image: image, host: r.Host, pageCache: r.PageCache, child: containerenv.Config{
		Mounts: config.Mounts.Table(), Proxy: r.Proxy, Token: config.Endpoint.Token(), Speed: r.Speed, Image: config.Spec.Image,
		PowerCuts: r.PageCache != nil,
	}}
	if err := MakeRoot(config.Mounts); err != nil {
		return c, err
	}
	c.workDir = c.child.Path(config.Spec.WorkingDir)
	return c, c.populate(config.Spec)
}

// MakeRoot creates the root folder and links each mount into it, so that a program which walks down from a parent
// folder finds the mount.
func MakeRoot(mounts cri.Mounts) error {
	root, volumes := mounts[0].HostPath, mounts[1:]
	if err := disk.MakeDir(root); err != nil {
		return err
	}
	for _, m := range volumes {
		nested := slices.ContainsFunc(volumes, func(outer cri.Mount) bool { return strings.HasPrefix(m.ContainerPath, outer.ContainerPath+"/") })
		if link := filepath.Join(root, m.ContainerPath); !nested && m.ContainerPath != "/" {
			if err := errors.Join(disk.MakeDir(filepath.Dir(link)), os.Symlink(m.HostPath, link)); err != nil {
				return err
			}
		}
	}
	return nil
}
