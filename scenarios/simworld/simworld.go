// Package simworld gives each scenario a simulated Kubernetes of its own, with the operator in it.
package simworld

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-etcd/holdfast/operator/agent"
	"github.com/holdfast-etcd/holdfast/operator/config"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/etcd"
)

// usualSpeed is how many times faster than real time the timers of the simulator and the operator run by default.
const usualSpeed = 10

// Main must be the first call of main or TestMain. If the simulator has started this process as a container, Main runs
// the container's program and never returns.
func Main() { sim.Main(etcd.Program(), sim.Program{Name: "holdfast-agent", Main: agent.Main}) }

// Images returns the images of etcd and, under the given name, of the agent. They are the programs that [Main] registers.
func Images(agentImage string) []sim.Image {
	return []sim.Image{
		etcd.Image("gcr.io/etcd-development/etcd"), etcd.Image("quay.io/coreos/etcd"),
		{Name: agentImage, Files: map[string]string{"/usr/local/bin/holdfast-agent": "holdfast-agent"}},
	}
}

// Provider is the [world.Provider] that starts a new simulator for each scenario.
type Provider struct{}

// Lacks returns the reason why the simulator does not offer a capability, or "" if it does.
func (Provider) Lacks(need world.Need) string {
	return map[world.Need]string{
		world.RealUsers:    "the simulator does not model users and file modes",
		world.RealVersions: "the simulator runs one build of etcd under every tag",
	}[need]
}

// Open starts a simulator, with the operator in it, in a temp dir.
func (Provider) Open(ctx context.Context, setup world.Setup) (world.World, error) {
	return Start(ctx, "", setup)
}

// World is a running simulator and operator.
type World struct {
	cluster  *sim.Cluster
	operator *operator
	speed    time.Duration
}

// Start starts a simulator with the operator in it. If dir is given it is kept afterwards, a later Start resumes the
// cluster in it, and the file kubeconfig appears in it once the simulator is ready.
func Start(ctx context.Context, dir string, setup world.Setup) (*World, error) {
	manifests, err := installation()
	if err != nil {
		return nil, err
	}
	speed := time.Duration(cmp.Or(setup.Speed, usualSpeed))
	options := operatorOptions(setup.Domain, speed)
	cluster, err := sim.Start(ctx, sim.Options{
		Dir: dir, Resume: dir != "", Manifests: manifests, ClusterDomain: setup.Domain, IPv6: setup.IPv6, Speed: float64(speed),
		Images: Images(options.AgentImage),
		// Recording syncs takes time, which only a scenario that can tell the difference should spend.
		KeepUnsynced: !slices.Contains(setup.Needs, world.NodePower) && !slices.Contains(setup.Needs, world.FailingWrites),
	})
	if err != nil {
		return nil, err
	}
	w := &World{cluster: cluster, operator: newOperator(cluster, options), speed: speed}
	w.operator.start()
	if err := w.writeKubeconfig(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// installation returns the manifests that `kubectl apply -k` installs, except the Deployment, since the manager runs in
// this process.
func installation() ([][]byte, error) {
	crds, crdErr := fs.Glob(config.Files(), "crd/*.yaml")
	roles, roleErr := fs.Glob(config.Files(), "rbac/*.yaml")
	var manifests [][]byte
	for _, name := range slices.Concat(crds, roles) {
		content, err := fs.ReadFile(config.Files(), name)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, content)
	}
	return manifests, errors.Join(crdErr, roleErr)
}

func (w *World) writeKubeconfig() error {
	content, err := w.cluster.Kubeconfig()
	if err != nil {
		return err
	}
	partial := w.Kubeconfig() + ".new"
	if err := os.WriteFile(partial, content, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, w.Kubeconfig())
}

// Close stops the operator and every container.
func (w *World) Close() error {
	w.operator.stop()
	return errors.Join(os.RemoveAll(w.Kubeconfig()), w.cluster.Stop())
}

// Config returns a client configuration for the cluster's administrator.
func (w *World) Config() *rest.Config { return w.cluster.Config() }

// Kubeconfig returns the path of a kubeconfig file for the cluster's administrator.
func (w *World) Kubeconfig() string { return filepath.Join(w.cluster.Dir(), sim.KubeconfigFile) }

// Shared reports false, since each scenario has its own simulator, which ends with it.
func (*World) Shared() bool { return false }

// Pace returns periods that are shortened by the simulator's speed, and a timeout that allows for a machine busy with
// other simulators.
func (w *World) Pace() world.Pace {
	second := time.Second / w.speed
	return world.Pace{Timeout: 2 * time.Minute, Poll: second / 10, Quiet: second, Second: second}
}

// Dial connects to a port of a pod through the simulator's network.
func (w *World) Dial(ctx context.Context, pod *corev1.Pod, port int) (net.Conn, error) {
	return w.cluster.DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port)))
}

// HostAddress returns the loopback address, since the simulator's pods are processes of this machine.
func (*World) HostAddress() string { return "127.0.0.1" }

// SetPower stops or starts a node.
func (w *World) SetPower(ctx context.Context, node string, on bool) error {
	if on {
		return w.cluster.StartNode(ctx, node)
	}
	return w.cluster.StopNode(ctx, node)
}

// CheckPowerCuts returns the reason why a node that is stopped keeps what was not synced, or nil if that is lost.
func (w *World) CheckPowerCuts() error { return w.cluster.CheckPowerCuts() }

// HideDNS keeps a pod's DNS names from resolving.
func (w *World) HideDNS(namespace, pod string) func() { return w.cluster.HideDNS(namespace, pod) }

// HoldStart keeps etcd in the named pod from listening on its ports, until the returned function is called.
func (w *World) HoldStart(namespace, pod string) func() { return w.cluster.HoldStart(namespace, pod) }
