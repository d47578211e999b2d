package world

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Faults is the part of a [Stage] that injects faults. A network fault applies to a pod's name, and so also to a pod
// that replaces it.
type Faults interface {
	// CutLink and DelayLink break or slow the network between two pods. An empty peer means every other pod. They
	// require [Network].
	CutLink(namespace, pod, peer string) (undo func())
	DelayLink(namespace, pod, peer string, by time.Duration) (undo func())
	// StaleDNS keeps a pod's DNS names at its present address, even after the pod is replaced. It requires [Network].
	StaleDNS(namespace, pod string) (undo func())

	// Occupy fills the named PersistentVolume, until it is expanded or until undo.
	Occupy(volume string) (undo func(), err error)
	// SwapDisks exchanges what two pods have in their data directories.
	SwapDisks(a, b *corev1.Pod) error
	// HinderProvisioning keeps volumes from being provisioned. If fail is true each attempt fails, and otherwise it
	// hangs until undo.
	HinderProvisioning(fail bool) (undo func())
	// DelayConfigMaps has the kubelets see the ConfigMaps of a namespace as they were some time ago.
	DelayConfigMaps(ctx context.Context, namespace string, by time.Duration) (undo func(), err error)

	// Trouble injects a fault, until undo, into the operator's connections to Kubernetes and to the member pods.
	Trouble(Trouble) (undo func())
	// DropWatches ends the operator's watches. If expired is true, it cannot resume them and must list again.
	DropWatches(expired bool)
	// RepeatDeletions sends the operator's earlier delete requests again, as an old process that had stalled might.
	RepeatDeletions(ctx context.Context) error
	// AddOperator starts a second operator that works without holding the leader election Lease.
	AddOperator() (undo func())
	// CrashOperator kills the operator. A new one starts with an empty cache.
	CrashOperator()
	// CrashAt kills the operator once, just before or after the given write.
	CrashAt(CrashPoint)
	// Journal returns the operator's successful writes and its crashes so far, oldest first.
	Journal() []Entry
}

// Trouble is a lasting fault of the operator's connections.
type Trouble int

// These are the faults of the operator's connections. Each of the first three applies to one request in three.
const (
	// Errors fails requests before they reach Kubernetes.
	Errors Trouble = iota
	// Conflicts refuses updates, patches and deletions as if the object had changed.
	Conflicts
	// LostAnswers lets writes to Kubernetes and etcd take effect, and reports a time-out.
	LostAnswers
	// StaleCache delays the events of the operator's watches, so that its cache falls behind.
	StaleCache
	// CutFromPods keeps the operator from connecting to any pod.
	CutFromPods
	// Troubles is the number of these faults.
	Troubles
)

// CrashPoint is a moment just before or after one of the operator's writes.
type CrashPoint struct {
	// Write is the kind of write, as in "update configmaps" or "etcd MemberAdd".
	Write string
	// Number counts, from 1, the writes of that kind that have succeeded since the simulator started.
	Number int
	After  bool
}

// Entry records a successful write by the operator, or a crash of it. Writes to Events and to the Lease are left out.
type Entry struct {
	At time.Time
	// Point is the moment after the write, or that of the crash. It is zero for a crash that was not tied to a write.
	Point CrashPoint
	// Object is the name of what was written, where the request has one.
	Object string
	Crash  bool
}
