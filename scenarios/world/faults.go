package world

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Faults is the part of a [Stage] that breaks things. Faults of the network go by a pod's name, and so outlast the pod.
type Faults interface {
	// CutLink and DelayLink serve [Network]. An empty peer is every other pod.
	CutLink(namespace, pod, peer string) (undo func())
	DelayLink(namespace, pod, peer string, by time.Duration) (undo func())
	// StaleDNS keeps a pod's names at its present address. It serves [Network].
	StaleDNS(namespace, pod string) (undo func())

	// Occupy leaves no room on a volume until it has grown, or until undo.
	Occupy(volume string) (undo func(), err error)
	// SwapDisks exchanges what two pods have in their data directories.
	SwapDisks(a, b *corev1.Pod) error
	// HinderProvisioning keeps volumes from being made. Each attempt fails, or else hangs until undo.
	HinderProvisioning(fail bool) (undo func())
	// DelayConfigMaps has the kubelets see the ConfigMaps of a namespace as they were some time ago.
	DelayConfigMaps(ctx context.Context, namespace string, by time.Duration) (undo func(), err error)

	// Trouble comes between the operator and what it talks to.
	Trouble(Trouble) (undo func())
	// DropWatches ends the operator's watches. If they have expired, it cannot resume them and must list again.
	DropWatches(expired bool)
	// RepeatDeletions sends again each deletion that the operator has made, as a stalled predecessor might.
	RepeatDeletions(ctx context.Context) error
	// AddOperator starts a manager that works without holding the Lease.
	AddOperator() (undo func())
	// CrashOperator kills the manager. A new one starts with an empty cache.
	CrashOperator()
	// CrashAt has the manager killed once, when it comes to a point.
	CrashAt(CrashPoint)
	// Journal is what the operator has done so far, oldest first.
	Journal() []Entry
}

// Trouble is a lasting fault of the operator's connections.
type Trouble int

// The troubles. The first three strike one request in three.
const (
	// Errors fails requests before they reach Kubernetes.
	Errors Trouble = iota
	// Conflicts refuses updates, patches and deletions as if the object had changed.
	Conflicts
	// LostAnswers lets writes to Kubernetes and etcd take effect, and reports a time-out.
	LostAnswers
	// StaleCache holds back what the watches have to tell.
	StaleCache
	// CutFromPods keeps the operator from reaching etcd and the agents.
	CutFromPods
	// Troubles is their number.
	Troubles
)

// CrashPoint is a moment just before or after one of the operator's writes.
type CrashPoint struct {
	// Write is the kind of write, as in "update configmaps" or "etcd MemberAdd".
	Write string
	// Number counts, from 1, the writes of that kind that have succeeded since the world began.
	Number int
	After  bool
}

// Entry is a write of the operator's that has succeeded, or a crash. Events and the Lease are left out.
type Entry struct {
	At time.Time
	// Point is the moment after the write, or that of the crash. It is zero for a crash that was not tied to a write.
	Point CrashPoint
	// Object is the name of what was written, where the request has one.
	Object string
	Crash  bool
}
