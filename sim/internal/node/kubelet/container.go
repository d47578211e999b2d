package kubelet

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/lifecycle"
)

// These are the back-off periods of restarts and image pulls in real Kubernetes, before division by the simulator's
// speed.
const (
	firstBackoff   = 10 * time.Second
	longestBackoff = 5 * time.Minute
	backoffReset   = 10 * time.Minute
)

type role int

const (
	regular role = iota
	initContainer
	sidecar
)

// container is the state of one of a pod's containers, which lasts across its restarts.
type container struct {
	name string
	role role
	// index is the container's position in spec.containers or spec.initContainers.
	index   int
	created time.Time

	current, previous atomic.Pointer[lifecycle.Run]

	// Only the worker's goroutine uses the fields below.

	// exit describes how the container's current run ended. It is nil if the run had not ended when this sync began.
	exit     *corev1.ContainerStateTerminated
	waiting  *corev1.ContainerStateWaiting
	restarts int32
	// backoff is the time between the container's exit and its restart, before division by the simulator's speed.
	backoff time.Duration
	due     time.Time
	pull    failedPull
	// rerun is set on an init container that must run again because its node has rebooted.
	rerun bool
}

func newContainers(pod *corev1.Pod) (all []*container) {
	for i, spec := range pod.Spec.InitContainers {
		c := &container{name: spec.Name, role: initContainer, index: i, created: time.Now()}
		if ptr.Deref(spec.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			c.role = sidecar
		}
		all = append(all, c)
	}
	for i, spec := range pod.Spec.Containers {
		all = append(all, &container{name: spec.Name, index: i, created: time.Now()})
	}
	return all
}

func (c *container) spec(pod *corev1.Pod) *corev1.Container {
	if c.role == regular {
		return &pod.Spec.Containers[c.index]
	}
	return &pod.Spec.InitContainers[c.index]
}

// observe records that the current run has exited, and when the next may start. It is called at the start of a sync, so
// that the whole sync sees one state.
func (c *container) observe() {
	if r := c.current.Load(); r != nil && c.exit == nil && r.Exited() {
		c.exit = r.Result
		if r.Ended.Sub(r.Began) >= r.Speed.Scale(backoffReset) {
			c.backoff = 0
		}
		c.due = r.Ended.Add(r.Speed.Scale(c.backoff))
	}
}

func (c *container) running() bool { return c.current.Load() != nil && c.exit == nil }

// restartable reports whether a container that has exited is to run again.
func (c *container) restartable(pod *corev1.Pod) bool {
	switch policy := pod.Spec.RestartPolicy; {
	case c.role == sidecar || c.rerun:
		return true
	case c.exit.ExitCode == 0:
		return c.role == regular && policy == corev1.RestartPolicyAlways
	default:
		return policy != corev1.RestartPolicyNever
	}
}

// unblocksNext reports whether the containers after this init container may start.
func (c *container) unblocksNext() bool {
	if c.role == sidecar {
		return c.running() && c.current.Load().Started.Load()
	}
	return c.exit != nil && c.exit.ExitCode == 0 && !c.rerun
}

// syncContainers starts or restarts each container that may run now, in the order of the pod's spec.
func (w *worker) syncContainers(ctx context.Context) {
	for _, c := range w.containers {
		w.syncContainer(ctx, c)
		// Once the pod is initialized, a sidecar that restarts does not block the containers after it.
		if c.role != regular && !c.unblocksNext() && (c.role == initContainer || !w.initialized()) {
			return
		}
	}
}

func (w *worker) initialized() bool {
	pending := false
	for _, c := range w.containers {
		if c.role == regular && c.current.Load() != nil {
			return true
		}
		pending = pending || c.role != regular && !c.unblocksNext()
	}
	return !pending
}

// syncContainer starts a container that should be running, unless its image is missing or it is in back-off. It stops
// one whose image has changed.
func (w *worker) syncContainer(ctx context.Context, c *container) {
	spec := c.spec(w.pod)
	if c.running() {
		if r := c.current.Load(); r.Spec.Image != spec.Image && c.role != initContainer {
			r.Stop(time.Now().Add(w.grace(false)), fmt.Sprintf("Container %s definition changed, will be restarted", c.name))
		}
		return
	}
	if c.exit != nil && !c.restartable(w.pod) {
		return
	}
	if !w.pull(c, spec) {
		return
	}
	if time.Now().Before(c.due) {
		if c.waiting == nil {
			w.Recorder.Eventf(w.pod, corev1.EventTypeWarning, "BackOff", "Back-off restarting failed container %s in pod %s", c.name, podID(w.pod))
			c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %v restarting failed container=%s pod=%s", c.backoff, c.name, podID(w.pod)))
		}
		w.wakeAt(c.due)
		return
	}
	r, err := w.start(ctx, c)
	if err != nil {
		if !errors.Is(err, context.Canceled) && (c.waiting == nil || c.waiting.Message != err.Error()) {
			w.Recorder.Eventf(w.pod, corev1.EventTypeWarning, "Failed", "Error: %v", err)
			c.wait("CreateContainerConfigError", err.Error())
		}
		w.wakeAt(time.Now().Add(w.Speed.Scale(time.Second)))
		return
	}
	if last := c.current.Load(); last != nil {
		c.previous.Store(last)
		c.restarts++
		if !c.due.IsZero() {
			c.backoff = min(max(2*c.backoff, firstBackoff), longestBackoff)
		}
	}
	c.current.Store(r)
	c.exit, c.waiting, c.rerun = nil, nil, false
	c.observe() // A run that could not start must never show as running.
}

func (c *container) wait(reason, message string) {
	c.waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
}

func podID(pod *corev1.Pod) string { return fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID) }
