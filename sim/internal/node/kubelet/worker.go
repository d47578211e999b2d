package kubelet

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podvolume"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// These constants bound the back-off after a failed sync, before division by the simulator's speed.
const (
	firstRetry   = 100 * time.Millisecond
	longestRetry = 10 * time.Second
)

// worker runs one pod. Its goroutine syncs the pod whenever the pod, its volumes or one of its containers changes.
type worker struct {
	*Kubelet
	// containers has the init containers first, and then the others.
	containers []*container
	volumes    *podvolume.Set
	woken      chan struct{}
	flushes    chan chan struct{}
	finished   chan struct{}

	latest   atomic.Pointer[corev1.Pod]
	gone     atomic.Bool
	endpoint atomic.Pointer[network.Endpoint]

	// Only the worker's goroutine uses the fields below.

	// pod is the version of the pod that the current sync works on.
	pod     *corev1.Pod
	started metav1.Time
	// next is the time of the next sync, unless something wakes the worker sooner.
	next        time.Time
	termination *termination
	unpowered   bool
	orphaned    time.Time
	measured    time.Time
}

func newWorker(k *Kubelet, pod *corev1.Pod) *worker {
	w := &worker{
		Kubelet: k, containers: newContainers(pod), started: now(),
		woken: make(chan struct{}, 1), flushes: make(chan chan struct{}), finished: make(chan struct{}),
	}
	w.resume(pod)
	w.volumes = podvolume.NewSet(k.storage, w.wakeAt)
	w.latest.Store(pod)
	return w
}

// setPod gives the worker a version of its pod, and wakes it. It ignores a version that is not newer than the one the
// worker has, since the worker's own writes can put it ahead of the informer.
func (w *worker) setPod(pod *corev1.Pod) {
	for {
		known := w.latest.Load()
		if version(pod) <= version(known) {
			return
		}
		if w.latest.CompareAndSwap(known, pod) {
			w.wake()
			return
		}
	}
}

func version(pod *corev1.Pod) uint64 {
	v, _ := strconv.ParseUint(pod.ResourceVersion, 10, 64) // The simulator's versions are numbers.
	return v
}

// wake asks for a sync of the pod, without blocking.
func (w *worker) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// flush returns once a sync that began after the call has succeeded.
func (w *worker) flush(ctx context.Context) error {
	synced := make(chan struct{})
	for request := w.flushes; ; request = nil {
		select {
		case request <- synced:
		case <-synced:
			return nil
		case <-w.finished:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// wakeAt asks for the next sync to come no later than t.
func (w *worker) wakeAt(t time.Time) {
	if w.next.IsZero() || t.Before(w.next) {
		w.next = t
	}
}

func (w *worker) loop(ctx context.Context) {
	defer close(w.finished)
	defer w.cleanUp()
	var waiting []chan struct{}
	for retry := firstRetry; ctx.Err() == nil; {
		w.pod, w.next = w.latest.Load(), time.Time{}
		gone := w.gone.Load()
		if err := w.sync(ctx, gone); err != nil {
			if !apierrors.IsConflict(err) && ctx.Err() == nil {
				w.Log.V(1).Info("Sync failed and will be retried", "pod", w.pod.Namespace+"/"+w.pod.Name, "error", err)
			}
			w.wakeAt(time.Now().Add(w.Speed.Scale(retry)))
			retry = min(2*retry, longestRetry)
		} else {
			for _, synced := range waiting {
				close(synced)
			}
			waiting, retry = nil, firstRetry
		}
		if gone && !w.anyRunning() {
			return
		}
		var due <-chan time.Time
		if !w.next.IsZero() {
			due = time.After(time.Until(w.next))
		}
		select {
		case synced := <-w.flushes:
			waiting = append(waiting, synced)
		case <-w.woken:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// sync takes the pod one step towards its spec and writes its status. gone is true if the Pod object no longer exists.
func (w *worker) sync(ctx context.Context, gone bool) error {
	for _, c := range w.containers {
		c.observe()
	}
	if !gone {
		if err := w.collectIfOrphaned(ctx); err != nil {
			return err
		}
	}
	if w.isOff(w.pod.Spec.NodeName) {
		return w.losePower(ctx, gone)
	}
	if w.unpowered {
		w.regainPower()
	}
	if w.termination == nil {
		w.termination = w.checkTermination(gone)
	}
	if w.termination != nil {
		return w.terminate(ctx, gone)
	}
	blocked := w.prepare(ctx)
	if w.endpoint.Load() != nil {
		w.enforceCapacity()
		w.syncContainers(ctx)
	}
	if w.initializing() {
		return blocked
	}
	if err := w.updateStatus(ctx); err != nil {
		return err
	}
	return blocked
}

// prepare mounts the pod's volumes and then allocates its IP address. On later calls it refreshes the volumes.
func (w *worker) prepare(ctx context.Context) error {
	if w.endpoint.Load() != nil {
		return w.volumes.Refresh(ctx, w.pod)
	}
	if err := w.volumes.Mount(ctx, w.pod); err != nil {
		return err
	}
	endpoint, err := w.Network.Join(w.pod)
	w.endpoint.Store(endpoint)
	return err
}

func (w *worker) anyRunning() bool {
	for _, c := range w.containers {
		if c.running() {
			return true
		}
	}
	return false
}

// release frees the pod's IP address and detaches its volumes.
func (w *worker) release() {
	if endpoint := w.endpoint.Swap(nil); endpoint != nil {
		endpoint.Close()
	}
	w.PageCache.Unmount(w.pod.UID)
	w.volumes.Detach(w.pod)
}

func (w *worker) cleanUp() {
	w.pod = w.latest.Load()
	w.killAll()
	if w.release(); w.Resumable && !w.gone.Load() {
		return
	}
	w.PageCache.Forget(w.Layout.Pod(w.pod))
	if err := disk.RemoveAll(w.Layout.Pod(w.pod)); err != nil {
		w.Log.Error(err, "Cannot remove a pod's files")
	}
}

// now returns the time in whole seconds, as the API stores it, so that a status compares equal to its stored form.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
