// Package world defines what a scenario needs from a Kubernetes cluster beyond its API, such as killing a container or
// reading a volume. The simulator and a real cluster each implement it, so steps never ask which one they run on.
package world

import (
	"context"
	"io/fs"
	"net"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// Need is a capability that a step requires, and that not every world has. A scenario with such a step carries the tag
// @needs-NEED.
type Need string

// These are the needs. Each comment says what a step with that need does or relies on.
const (
	// ClusterWide reads or writes outside the scenario's namespace: classes, volumes, further namespaces.
	ClusterWide Need = "cluster-wide"
	// NodeAccess signals containers and touches files on nodes.
	NodeAccess Need = "node-access"
	// LocalVolumes relies on an operator that was started with [LocalRoot] as a root for local volumes.
	LocalVolumes Need = "local-volumes"
	// OperatorControl stops the operator, or removes its CRDs.
	OperatorControl Need = "operator-control"
	// Staging blocks or crashes a controller between two requests, or gives it a stale view.
	Staging Need = "staging"
	// NodePower switches nodes off and on.
	NodePower Need = "node-power"
	// Network chooses the domain or the address family, hides names, or breaks links.
	Network Need = "network"
	// SlowStart keeps etcd from listening.
	SlowStart Need = "slow-start"
	// Drivers relies on storage classes whose provisioner can be told to be slow or to fail.
	Drivers Need = "drivers"
	// RealUsers relies on file owners and modes being enforced.
	RealUsers Need = "real-users"
	// RealVersions relies on an image's tag deciding which version of etcd runs.
	RealVersions Need = "real-versions"
)

// LocalRoot is the directory of each node below which scenarios make host paths and local volumes.
const LocalRoot = "/var/lib/holdfast-volumes"

// Provider gives each scenario its world.
type Provider interface {
	// Lacks returns the reason why this provider's worlds cannot meet a need, or "" if they can.
	Lacks(Need) string
	// Open returns the world for one scenario. It may wait for other scenarios to end, if this one must run alone.
	Open(context.Context, Setup) (World, error)
}

// Setup is what is known of a scenario before it starts.
type Setup struct {
	Needs []Need
	// Domain is the cluster's DNS suffix, and IPv6 gives pods only IPv6 addresses. Setting either requires [Network].
	Domain string
	IPv6   bool
	// Speed is how many times faster than on a real cluster periods pass. Zero means the world's default, and any other
	// value requires [Staging].
	Speed int
}

// World is a Kubernetes cluster in which the operator runs. A method that requires a [Need] is called only if the world
// meets that need.
type World interface {
	// Lacks returns the reason why the world cannot meet a need, or "" if it can.
	Lacks(Need) string
	Config() *rest.Config
	// Kubeconfig returns the path of a kubeconfig file with the same access as Config.
	Kubeconfig() string
	Pace() Pace
	// Shared says whether the world outlives the scenario, which must then remove what it has made.
	Shared() bool
	// Dial connects to a port of a pod, whether or not the pod is ready.
	Dial(ctx context.Context, pod *corev1.Pod, port int) (net.Conn, error)
	// Activity returns how much the operator has done so far. It reports false if the world cannot observe that.
	Activity() (Activity, bool)
	OperatorLog(ctx context.Context) []byte
	Close() error

	Nodes
	Operator
	Stage
}

// Activity counts the operator's reconciles that have reached a pod, and its requests to write to the API or to etcd.
type Activity struct{ Reconciles, Writes int64 }

// Pace is how fast things happen in a world.
type Pace struct {
	// Timeout bounds one wait for a condition, and Poll is the time between two checks of it.
	Timeout, Poll time.Duration
	// Quiet is long enough for the operator to react to a change.
	Quiet time.Duration
	// Second is how long one second of a probe or a back-off lasts.
	Second time.Duration
}

// Nodes reaches the processes and files on nodes. It requires [NodeAccess].
type Nodes interface {
	// Signal sends a signal to the pod's etcd container.
	Signal(ctx context.Context, pod *corev1.Pod, signal syscall.Signal) error
	// MemberDisk returns the directory that a pod has mounted for etcd's data.
	MemberDisk(ctx context.Context, pod *corev1.Pod) (Disk, error)
	VolumeDisk(ctx context.Context, volume *corev1.PersistentVolume) (Disk, error)
	NodeDisk(ctx context.Context, node, path string) (Disk, error)
	// Fill uses up all the space on a pod's volume, so that it stays full until it is expanded.
	Fill(ctx context.Context, pod *corev1.Pod, volume *corev1.PersistentVolume) error
}

// Disk is a directory on a node or a volume, which need not exist yet. Names are relative to it, and "." is the
// directory itself.
type Disk interface {
	// List gives everything below the directory. The name of a directory ends in a slash.
	List(ctx context.Context) ([]string, error)
	Read(ctx context.Context, name string) ([]byte, error)
	// Write makes a file and its parents, or overwrites the start of one that exists.
	Write(ctx context.Context, name string, content []byte) error
	MakeDir(ctx context.Context, name string, mode fs.FileMode) error
	Symlink(ctx context.Context, target, name string) error
	Remove(ctx context.Context, name string) error
	// Copy copies a directory, with its owners, to a name that is free.
	Copy(ctx context.Context, from, to string) error
	// Lock waits for an exclusive flock on a file, and holds it until release.
	Lock(ctx context.Context, name string) (release func(), err error)
}

// Operator stops and starts the operator. It requires [OperatorControl].
type Operator interface {
	StopOperator(ctx context.Context) error
	StartOperator(ctx context.Context) error
}

// Stage has the faults and controls that only a simulator can offer. Each undo may be called more than once.
type Stage interface {
	// SetPower switches a node on or off. It requires [NodePower].
	SetPower(ctx context.Context, node string, on bool) error
	// HideDNS keeps a pod's DNS names from resolving. It requires [Network].
	HideDNS(namespace, pod string) (undo func())
	// HoldStart keeps etcd in a pod from listening. It requires [SlowStart].
	HoldStart(namespace, pod string) (undo func())

	// CrashAfterEachWrite kills the operator, and starts a new one, whenever it has written to the API.
	CrashAfterEachWrite() (crashes func() int, undo func())
	// FreezeCache has the next operator's cache show one EtcdCluster, given as JSON, and never catch up.
	FreezeCache(cluster []byte) (undo func())
	// HoldVolumeDeletion blocks the operator's next deletion of a PersistentVolume.
	HoldVolumeDeletion() Hold
	// HoldBinder lets the PersistentVolume controller make a number of writes for a claim, and blocks the next one.
	HoldBinder(claim string, writes int) Hold

	Faults
}

// Hold is a request that is blocked before it takes effect, until Release is called.
type Hold struct {
	// Reached says whether a request is waiting.
	Reached func() bool
	Release func()
}
