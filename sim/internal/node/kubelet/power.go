package kubelet

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// SetPower switches a node on or off. Switching off returns once its containers are dead, its pods are marked not
// ready, and its volumes have lost what was not synced.
func (k *Kubelet) SetPower(ctx context.Context, node string, on bool) error {
	k.mu.Lock()
	k.off[node] = !on
	k.mu.Unlock()
	workers := k.matching(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
	for _, w := range workers {
		w.wake()
	}
	if on {
		return nil // A pod may have to wait for a volume for any length of time.
	}
	for _, w := range workers {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	err := k.PageCache.Cut(node)
	for _, w := range workers {
		err = errors.Join(err, w.volumes.LoseMemory())
	}
	return err
}

func (k *Kubelet) isOff(node string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.off[node]
}

// losePower kills the pod's containers. In the status it changes only the Ready condition, as the node controller does,
// since a kubelet without power cannot report that they have stopped.
func (w *worker) losePower(ctx context.Context, gone bool) error {
	w.unpowered = true
	if endpoint := w.endpoint.Load(); endpoint != nil {
		endpoint.PowerOff()
	}
	w.killAll()
	if gone {
		return nil
	}
	status := w.pod.Status.DeepCopy()
	if conditionIs(status, corev1.PodReady) {
		setCondition(status, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
	}
	return w.writeStatus(ctx, status)
}

// regainPower restarts the pod from its init containers when its node is switched on again. The pod gets a new IP
// address and keeps its volumes.
func (w *worker) regainPower() {
	w.unpowered = false
	if endpoint := w.endpoint.Swap(nil); endpoint != nil {
		endpoint.Close()
	}
	for _, c := range w.containers {
		c.backoff, c.due, c.waiting = 0, time.Time{}, nil
		c.rerun = c.role == initContainer
	}
}

func (w *worker) killAll() {
	for _, c := range w.containers {
		if c.running() {
			c.current.Load().Abort(255, "Unknown")
		}
	}
	for _, c := range w.containers {
		if c.running() {
			c.current.Load().Wait()
			c.observe()
		}
	}
}

// resume takes up a pod that an earlier simulator ran in the same folder. Its containers count as restarted, but one
// that had ended for good stays so.
func (w *worker) resume(pod *corev1.Pod) {
	if !w.Resumable || pod.Status.StartTime == nil {
		return
	}
	w.started = *pod.Status.StartTime
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for _, c := range w.containers {
			if c.name != s.Name || s.ContainerID == "" {
				continue
			}
			c.restarts, c.exit = s.RestartCount, s.State.Terminated
			if !terminal(pod.Status.Phase) && (c.exit == nil || c.role != regular || c.restartable(pod)) {
				c.restarts, c.exit = s.RestartCount+1, nil
			}
		}
	}
}
