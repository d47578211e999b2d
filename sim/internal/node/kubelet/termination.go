package kubelet

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/lifecycle"
)

// orphanDelay is how long a pod may stay after its Node object is deleted.
const orphanDelay = 40 * time.Second

// termination records that a pod has begun to stop for good, and why.
type termination struct {
	since time.Time
	// phase, if set, is the pod's final phase, whatever its containers' exit codes are.
	phase           corev1.PodPhase
	reason, message string
}

// checkTermination returns a termination if the pod is deleted, complete or past its activeDeadlineSeconds, and
// otherwise nil.
func (w *worker) checkTermination(gone bool) *termination {
	e := &termination{since: time.Now()}
	if terminal(w.pod.Status.Phase) {
		e.phase, e.reason, e.message = w.pod.Status.Phase, w.pod.Status.Reason, w.pod.Status.Message
		return e
	}
	if gone || w.pod.DeletionTimestamp != nil || w.completed() {
		return e
	}
	if seconds := w.pod.Spec.ActiveDeadlineSeconds; seconds != nil {
		deadline := w.containers[0].created.Add(w.Speed.Scale(time.Duration(*seconds) * time.Second))
		if !time.Now().Before(deadline) {
			e.phase, e.reason, e.message = corev1.PodFailed, "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
			return e
		}
		w.wakeAt(deadline)
	}
	return nil
}

func terminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// completed reports whether the restart policy leaves nothing more to run.
func (w *worker) completed() bool {
	all := true
	for _, c := range w.containers {
		over := c.exit != nil && !c.restartable(w.pod)
		if c.role == initContainer && over && c.exit.ExitCode != 0 {
			return true
		}
		all = all && (c.role != regular || over)
	}
	return all
}

// terminate stops the containers, sidecars last, reports the terminal phase, and completes a deletion.
func (w *worker) terminate(ctx context.Context, gone bool) error {
	deadline := w.termination.since.Add(w.grace(gone))
	othersRun := slices.ContainsFunc(w.containers, func(c *container) bool { return c.role != sidecar && c.running() })
	for _, c := range w.containers {
		if c.running() && (c.role != sidecar || !othersRun) {
			c.current.Load().Stop(deadline, "Stopping container "+c.name)
		}
	}
	stopped := !w.anyRunning()
	if stopped {
		w.release()
	}
	if gone {
		return nil
	}
	if err := w.updateStatus(ctx); err != nil {
		return err
	}
	if stopped && ptr.Deref(w.pod.DeletionGracePeriodSeconds, 0) > 0 {
		return w.deleteNow(ctx)
	}
	return nil
}

func (w *worker) grace(gone bool) time.Duration {
	seconds := ptr.Deref(w.pod.DeletionGracePeriodSeconds, ptr.Deref(w.pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	if gone {
		seconds = 0
	}
	speed := w.Speed
	for _, c := range w.containers {
		if c.running() {
			speed = min(speed, c.current.Load().OwnSpeed())
		}
	}
	return speed.Scale(max(time.Duration(seconds)*time.Second, lifecycle.ShortestGrace))
}

func (w *worker) deleteNow(ctx context.Context) error {
	err := w.Client.CoreV1().Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// collectIfOrphaned force-deletes a pod whose Node has been gone for a while, as the pod garbage collector does.
func (w *worker) collectIfOrphaned(ctx context.Context) error {
	if _, err := w.nodes.Get(w.pod.Spec.NodeName); err == nil {
		w.orphaned = time.Time{}
		return nil
	}
	if w.orphaned.IsZero() {
		w.orphaned = time.Now()
	}
	if due := w.orphaned.Add(w.Speed.Scale(orphanDelay)); time.Now().Before(due) {
		w.wakeAt(due)
		return nil
	}
	return w.deleteNow(ctx)
}
