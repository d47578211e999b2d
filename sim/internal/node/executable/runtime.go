// Package executable is the container runtime for programs of the host. Each pod gets a sandbox, in which a program
// finds its mounts, its ports and the cluster's DNS where a real pod has them.
package executable

import (
	"net/netip"
	"sync"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/sandbox"
)

// Runtime creates containers whose image is an executable. The zero value is ready for use.
type Runtime struct {
	// PageCache, if set, records the syncs of the containers.
	PageCache *pagecache.Cache
	// sandboxes holds the sandbox of each pod that has had such a container, by its endpoint, until that is closed.
	sandboxes sync.Map
}

// Check returns an error, which names the ways out, if this system cannot run executables.
func Check() error {
	s, err := sandbox.Start(sandbox.Pod{Hostname: "check", Address: netip.MustParsePrefix("198.18.0.1/15")})
	if err == nil {
		s.Close()
	}
	return err
}

// Create prepares a container's root folder, and starts its pod's sandbox if that is not running yet.
func (r *Runtime) Create(config cri.Config, image cri.Image) (cri.Container, error) {
	box, err := r.sandboxOf(config)
	if err != nil {
		return nil, err
	}
	c := &container{Config: config, image: image, sandbox: box}
	return c, c.prepare()
}

// sandboxOf returns the sandbox of a container's pod. The kubelet creates the containers of one pod in turn.
func (r *Runtime) sandboxOf(config cri.Config) (*sandbox.Sandbox, error) {
	endpoint := config.Endpoint
	if box, ok := r.sandboxes.Load(endpoint); ok {
		return box.(*sandbox.Sandbox), nil
	}
	var box *sandbox.Sandbox
	var err error
	r.PageCache.Launch(func() {
		box, err = sandbox.Start(sandbox.Pod{Hostname: network.Hostname(config.Pod), Address: endpoint.Prefix()})
	})
	if err != nil {
		return nil, err
	}
	r.sandboxes.Store(endpoint, box)
	endpoint.Plug(network.Device{
		Frames: box.Wire.Frames, HardwareAddress: sandbox.HardwareAddress, Listener: box.Wire.Listener, Socket: box.Socket,
		Close: func() {
			r.sandboxes.Delete(endpoint)
			box.Close()
		},
	})
	return box, nil
}
