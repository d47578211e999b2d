// Package world defines what a Gherkin scenario needs from a Kubernetes cluster beyond its API, such as killing a
// container or reading a volume. A world is a cluster with those abilities and with the operator running in it. The
// simulator and a real cluster each implement [World], so Gherkin steps never ask which one they run on.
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

// Need is a capability that a Gherkin step requires, and that not every Kubernetes cluster offers. A built-in scenario
// carries the tag @needs-NEED if only the simulator, or only a real cluster, can meet that need.
type Need string

// These are the capabilities that a Gherkin step can require.
const (
	// ClusterWide is needed to read or write outside the scenario's namespace, such as StorageClasses,
	// PersistentVolumes and other namespaces.
	ClusterWide Need = "cluster-wide"
	// NodeAccess is needed to send signals to containers, and to read or change files on nodes.
	NodeAccess Need = "node-access"
	// LocalVolumes is needed to use a LocalVolumeSet. The operator must have [LocalRoot] as a root for local volumes.
	LocalVolumes Need = "local-volumes"
	// OperatorControl is needed to stop the operator, or to delete CRDs.
	OperatorControl Need = "operator-control"
	// Staging is needed for the controls that only the simulator has: crashing or blocking a controller between two
	// requests, failing the operator's requests, giving it or the kubelet a stale view, swapping volumes or filling
	// them for a while, hindering provisioning, listing the operator's writes, and changing the speed of time.
	Staging Need = "staging"
	// NodePower is needed to switch nodes off and on.
	NodePower Need = "node-power"
	// FailingWrites is needed to make the writes to a volume fail.
	FailingWrites Need = "failing-writes"
	// Network is needed to choose the cluster's DNS domain or IP family, to hide or freeze DNS records, and to cut or
	// delay network links.
	Network Need = "network"
	// SlowStart is needed to keep a starting etcd from listening on its ports.
	SlowStart Need = "slow-start"
	// Drivers is needed for StorageClasses whose provisioner can be told to be slow or to fail.
	Drivers Need = "drivers"
	// HostAccess is needed where pods must reach a server that the scenario runs, such as an object store.
	HostAccess Need = "host-access"
	// RealUsers is needed where file owners and modes must be enforced, which the simulator does not do.
	RealUsers Need = "real-users"
	// RealVersions is needed where an image's tag must decide which version of etcd runs, which it does not on the
	// simulator.
	RealVersions Need = "real-versions"
)

// LocalRoot is the directory of each node below which scenarios make host paths and local volumes.
const LocalRoot = "/var/lib/holdfast-volumes"

// Provider gives each scenario a simulated or real Kubernetes cluster to run on.
type Provider interface {
	// Lacks returns the reason why this provider's Kubernetes clusters do not offer a capability, or "" if they do.
	Lacks(Need) string
	// Open returns the Kubernetes cluster for one scenario. If the scenario must run alone, it waits for the others to
	// end.
	Open(context.Context, Setup) (World, error)
}

// Setup is what a scenario requires of its Kubernetes cluster, as known before it starts.
type Setup struct {
	Needs []Need
	// Domain is the cluster's DNS suffix, and IPv6 gives pods only IPv6 addresses. Setting either requires [Network].
	Domain string
	IPv6   bool
	// Speed is how many times faster than on a real cluster timers run, such as probes and back-offs. Zero means the
	// default, and any other value requires [Staging].
	Speed int
}

// World is a Kubernetes cluster in which the operator runs. A method that requires a [Need] is called only if the world
// meets that need.
type World interface {
	// Lacks returns the reason why this Kubernetes cluster does not offer a capability, or "" if it does.
	Lacks(Need) string
	Config() *rest.Config
	// Kubeconfig returns the path of a kubeconfig file with the same access as Config.
	Kubeconfig() string
	Pace() Pace
	// Shared reports whether the Kubernetes cluster outlives the scenario, which must then remove what it has made.
	Shared() bool
	// Dial connects to a port of a pod, whether or not the pod is ready.
	Dial(ctx context.Context, pod *corev1.Pod, port int) (net.Conn, error)
	// HostAddress returns an IP address of the machine that runs the scenario, at which pods can reach it. It requires
	// [HostAccess].
	HostAddress() string
	// Activity returns the operator's reconciles and write requests so far. The bool is false if they cannot be
	// counted, as on a real cluster.
	Activity() (Activity, bool)
	OperatorLog(ctx context.Context) []byte
	Close() error

	Nodes
	Operator
	Stage
}

// Activity counts the operator's reconciles that have connected to a pod, and its write requests to the API or to etcd.
type Activity struct{ Reconciles, Writes int64 }

// Pace holds the timeouts and periods that suit a simulated or a real Kubernetes cluster.
type Pace struct {
	// Timeout bounds one wait for a condition, and Poll is the time between two checks of it.
	Timeout, Poll time.Duration
	// Quiet is long enough for the operator to react to a change.
	Quiet time.Duration
	// Second is the real duration of one second of a probe period or a back-off. It is shorter on the simulator.
	Second time.Duration
}

// Nodes reaches the processes and files on nodes. It requires [NodeAccess].
type Nodes interface {
	// Signal sends a signal to the pod's first container, which in a member is etcd.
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
	// Copy copies a directory, with its files' owners, to a path that does not exist yet.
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
	// CheckPowerCuts returns the reason why switching a node off keeps what was not synced, or nil if that is lost.
	CheckPowerCuts() error
	// FailWrites makes the writes to a pod's data directory fail, also for a pod that replaces it. It requires [FailingWrites].
	FailWrites(pod *corev1.Pod, errno syscall.Errno) (undo func(), err error)
	// HideDNS keeps a pod's DNS names from resolving. It requires [Network].
	HideDNS(namespace, pod string) (undo func())
	// HoldStart keeps etcd in a pod from listening. It requires [SlowStart].
	HoldStart(namespace, pod string) (undo func())

	// CrashAfterEachWrite kills the operator, and starts a new one, after each of its writes to Kubernetes or etcd.
	// crashes returns the number of crashes so far.
	CrashAfterEachWrite() (crashes func() int, undo func())
	// FreezeCache has the next operator's cache show one EtcdCluster, given as JSON, and never catch up.
	FreezeCache(cluster []byte) (undo func())
	// HoldVolumeDeletion blocks the operator's next deletion of a PersistentVolume.
	HoldVolumeDeletion() Hold
	// HoldBinder lets the PersistentVolume controller make the given number of writes to bind a claim, and blocks the
	// next.
	HoldBinder(claim string, writes int) Hold

	Faults
}

// Hold controls an API request that is blocked before it takes effect, until Release is called.
type Hold struct {
	// Reached says whether a request is waiting.
	Reached func() bool
	Release func()
}
