package sim

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/apiserver"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/scheduler"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/statefulset"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/volume"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/process"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/reexec"
)

// nodeState holds the simulator's nodes, and the kubelet, network and volumes that serve them.
type nodeState struct {
	runtime reexec.Runtime
	volumes disk.Folders
	network *network.Network
	kubelet *kubelet.Kubelet
	// addresses holds the IP address of each node by its name.
	addresses map[string]string
}

func (c *Cluster) startNodes(ctx context.Context) (_ apiserver.Nodes, err error) {
	n := &c.nodes
	n.volumes.Layout = disk.Layout(c.opts.Dir)
	n.runtime.IdleImages, n.runtime.Speed = c.opts.IdleImages, c.opts.Speed
	if err := n.installImages(c.opts.Images); err != nil {
		return nil, err
	}
	env := c.env(Kubelet)
	if n.network, err = network.Start(c.opts.ClusterDomain, c.opts.IPv6, env.Informers.Core().V1().Services().Lister()); err != nil {
		return nil, err
	}
	n.runtime.Proxy = n.network.ProxyAddress()
	n.addresses = map[string]string{}
	for i := range c.opts.Nodes {
		name := fmt.Sprint("node-", i+1)
		n.addresses[name] = n.network.NodeAddress()
		if err := node.Register(ctx, env.Client, name, n.addresses[name]); err != nil {
			return nil, fmt.Errorf("registering %s: %w", name, err)
		}
	}
	if err := createClasses(ctx, c.client); err != nil {
		return nil, err
	}
	// The kubelet is built even if it is disabled, since the API server asks it for pods' logs and ports.
	n.kubelet = kubelet.New(env, kubelet.Machine{
		Runtime: &n.runtime, Volumes: &n.volumes, Network: n.network, Layout: n.volumes.Layout,
		Token: func(namespace, serviceAccount string) string {
			return c.ConfigFor(namespace, serviceAccount).BearerToken
		},
	})
	c.add(Kubelet, func(controller.Env) controller.Runner { return n.kubelet })
	c.add(Scheduler, scheduler.New)
	c.add(StatefulSets, statefulset.New)
	c.add(PersistentVolumes, volume.NewBinder)
	c.add(VolumeProtection, volume.NewProtection)
	c.add(Provisioning, func(env controller.Env) controller.Runner { return volume.NewProvisioner(env, n.volumes.Layout) })
	c.add(Resizer, volume.NewResizer)
	c.add(EphemeralVolumes, volume.NewEphemeral)
	return n.kubelet, nil
}

func (n *nodeState) installImages(images []Image) (err error) {
	for _, image := range images {
		if image.Name == "" {
			return errors.New("Options.Images has an image with no name")
		}
		for file, program := range image.Files {
			if !path.IsAbs(file) {
				return fmt.Errorf("image %s has the file %q: use an absolute path", image.Name, file)
			}
			if !process.Registered(program) {
				return fmt.Errorf("image %s needs the program %q: give it to sim.Main, first thing in main or TestMain", image.Name, program)
			}
		}
		n.runtime.Images = append(n.runtime.Images, reexec.Image(image))
	}
	if slices.ContainsFunc(images, func(image Image) bool { return len(image.Files) > 0 }) {
		n.runtime.Host, err = process.Acquire()
	}
	return err
}

func (n *nodeState) stop() error {
	if n.network != nil {
		n.network.Close()
	}
	if n.runtime.Host != nil {
		return n.runtime.Host.Release()
	}
	return nil
}

// SignalContainer sends a signal to a running container. For SIGKILL it
// returns once the container is dead, though the pod's status may not say so yet.
func (c *Cluster) SignalContainer(namespace, pod, container string, sig syscall.Signal) error {
	return c.nodes.kubelet.Signal(namespace, pod, container, sig)
}

// StopNode cuts a node's power. When it returns, the node's containers are
// dead, the node is tainted and not ready, and its pods are not ready. The
// pods are never evicted, and one that is deleted stays terminating.
func (c *Cluster) StopNode(ctx context.Context, name string) error {
	if err := c.checkNode(name); err != nil {
		return err
	}
	if err := node.MarkUnreachable(ctx, c.client, name); err != nil {
		return err
	}
	return c.nodes.kubelet.SetPower(ctx, name, false)
}

// StartNode switches a node on, and registers it again if its Node was deleted. Its pods restart from their init
// containers, with new IP addresses and their old volumes.
func (c *Cluster) StartNode(ctx context.Context, name string) error {
	if err := c.checkNode(name); err != nil {
		return err
	}
	if err := c.nodes.kubelet.SetPower(ctx, name, true); err != nil {
		return err
	}
	return node.Register(ctx, c.client, name, c.nodes.addresses[name])
}

func (c *Cluster) checkNode(name string) error {
	if slices.Contains(c.opts.Disable, Kubelet) {
		return errors.New("nodes have no power to switch while the kubelet is disabled")
	}
	if _, ok := c.nodes.addresses[name]; !ok {
		return fmt.Errorf("there is no node %q: the nodes are node-1 to node-%d", name, c.opts.Nodes)
	}
	return nil
}

// Processes lists the process IDs of the running containers.
func (c *Cluster) Processes() []int { return c.nodes.kubelet.Processes() }
