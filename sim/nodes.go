package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/apiserver"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/tokens"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/scheduler"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/snapshot"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/statefulset"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/volume"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/executable"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/images"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/process"
)

// nodeState holds the simulator's nodes, and the kubelet, network and volumes that serve them.
type nodeState struct {
	runtime images.Runtime
	volumes disk.Folders
	network *network.Network
	kubelet *kubelet.Kubelet
	// pageCache is nil if nothing unsynced can be lost, and noPageCache then says why.
	pageCache   *pagecache.Cache
	noPageCache error
	// addresses holds the IP address of each node by its name.
	addresses map[string]string
}

func (c *Cluster) startNodes(ctx context.Context) (_ apiserver.Nodes, err error) {
	n := &c.nodes
	n.volumes.Layout = disk.Layout(c.opts.Dir)
	n.runtime.IdleImages, n.runtime.Programs.Speed = c.opts.IdleImages, c.opts.Speed
	if err := errors.Join(n.volumes.Prepare(), n.installImages(c.opts.Images)); err != nil {
		return nil, err
	}
	c.startPageCache()
	env, objects := c.env(Kubelet), storedObjects{c.server.Store}
	if n.network, err = network.Start(network.Config{
		Domain: c.opts.ClusterDomain, Ranges: network.RangesOf(c.opts.IPv6), Objects: objects, APIServer: strings.TrimPrefix(c.server.URL, "https://"),
	}); err != nil {
		return nil, err
	}
	n.runtime.Programs.Proxy = n.network.ProxyAddress()
	// The classes come before the nodes, so a folder whose first start did not get this far still gets them.
	if nodes, _ := c.server.Store.List(corev1.Resource("nodes"), ""); len(nodes) == 0 && !c.opts.Bare {
		if err := createClasses(ctx, c.client); err != nil {
			return nil, err
		}
	}
	n.addresses = map[string]string{}
	for i := range c.opts.Nodes {
		name := fmt.Sprint("node-", i+1)
		n.addresses[name] = n.network.NodeAddress()
		if err := node.Register(ctx, env.Client, name, n.addresses[name]); err != nil {
			return nil, fmt.Errorf("registering %s: %w", name, err)
		}
	}
	if !slices.Contains(c.opts.Disable, Kubelet) {
		markPodsStopped(c.server.Store)
	}
	// The kubelet is built even if it is disabled, since the API server asks it for pods' logs and ports.
	n.kubelet = kubelet.New(env, kubelet.Machine{
		Runtime: &n.runtime, Volumes: &n.volumes, Network: n.network, PageCache: n.pageCache, Layout: n.volumes.Layout,
		Token: c.podToken, Services: objects.Services, Resumable: c.opts.Resume,
	})
	c.add(Kubelet, func(controller.Env) controller.Runner { return n.kubelet })
	c.add(Scheduler, scheduler.New)
	c.add(StatefulSets, statefulset.New)
	c.add(PersistentVolumes, volume.NewBinder)
	c.add(VolumeProtection, volume.NewProtection)
	c.add(Provisioning, func(env controller.Env) controller.Runner {
		return volume.NewProvisioner(env, c.server.Store, n.volumes.Layout)
	})
	c.add(Snapshots, func(env controller.Env) controller.Runner { return snapshot.New(env, c.server.Store, n.volumes.Layout) })
	c.add(Resizer, volume.NewResizer)
	c.add(EphemeralVolumes, volume.NewEphemeral)
	return n.kubelet, nil
}

// podToken returns a token that is valid for as long as a pod and its service account exist.
func (c *Cluster) podToken(pod *corev1.Pod, audience string) string {
	return c.server.Tokens.ForServiceAccount(tokens.Binding{
		Namespace: pod.Namespace, ServiceAccount: tokens.Ref{Name: cmp.Or(pod.Spec.ServiceAccountName, "default")}, Pod: &tokens.Ref{Name: pod.Name, UID: pod.UID},
	}, slices.DeleteFunc([]string{audience}, func(a string) bool { return a == "" }), time.Time{})
}

func (n *nodeState) installImages(given []Image) (err error) {
	for _, image := range given {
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
		if image.Executable, err = findExecutable(image); err != nil {
			return fmt.Errorf("image %s: %w", image.Name, err)
		}
		if image.HostFiles, err = findHostFiles(image); err != nil {
			return fmt.Errorf("image %s: %w", image.Name, err)
		}
		n.runtime.Images = append(n.runtime.Images, cri.Image(image))
	}
	if slices.ContainsFunc(given, func(image Image) bool { return image.Executable != "" }) {
		if err := executable.Check(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(given, func(image Image) bool { return len(image.Files) > 0 }) {
		n.runtime.Programs.Host, err = process.Acquire()
	}
	return err
}

// findHostFiles returns an image's files of the host, with clean and absolute paths.
func findHostFiles(image Image) (map[string]string, error) {
	found := map[string]string{}
	for name, source := range image.HostFiles {
		source, err := filepath.Abs(source)
		if _, missing := os.Stat(source); err != nil || missing != nil {
			return nil, errors.Join(err, missing)
		}
		if name = path.Clean(name); !path.IsAbs(name) || name == "/" || image.Executable == "" {
			return nil, fmt.Errorf("its file %q needs an absolute path below the root, and the image an executable", name)
		}
		found[name] = source
	}
	return found, nil
}

// findExecutable returns the absolute path of an image's executable, if it has one.
func findExecutable(image Image) (string, error) {
	switch {
	case image.Executable == "":
		return "", nil
	case len(image.Files) > 0:
		return "", errors.New("it has both Files and an Executable: use one")
	}
	found, err := exec.LookPath(image.Executable)
	if err != nil {
		return "", err
	}
	return filepath.Abs(found)
}

func (n *nodeState) stop() error {
	n.pageCache.Close()
	if n.network != nil {
		n.network.Close()
	}
	if n.runtime.Programs.Host != nil {
		return n.runtime.Programs.Host.Release()
	}
	return nil
}

// SignalContainer sends a signal to a running container. For SIGKILL it
// returns once the container is dead, though the pod's status may not say so yet.
func (c *Cluster) SignalContainer(namespace, pod, container string, sig syscall.Signal) error {
	return c.nodes.kubelet.Signal(namespace, pod, container, sig)
}

// Processes lists the process IDs of the running containers.
func (c *Cluster) Processes() []int { return c.nodes.kubelet.Processes() }
