package kubelet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/lifecycle"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// initializing reports whether an init container has only just started, in which case the status is not written yet.
// Most init containers end within lifecycle.StatusLag, and every write of a status wakes several controllers.
func (w *worker) initializing() bool {
	for _, c := range w.containers {
		if c.role != initContainer || !c.running() || c.restarts > 0 {
			continue
		}
		if due := c.current.Load().Began.Add(w.Speed.Scale(lifecycle.StatusLag)); time.Now().Before(due) {
			w.wakeAt(due)
			return true
		}
	}
	return false
}

// updateStatus writes the pod's status, if it has changed.
func (w *worker) updateStatus(ctx context.Context) error {
	endpoint := w.endpoint.Load()
	status := &w.withAddresses(w.pod, endpoint).Status
	status.StartTime, status.ObservedGeneration = &w.started, w.pod.Generation
	status.Phase = w.phase()
	if terminal(status.Phase) {
		status.Reason, status.Message = w.termination.reason, w.termination.message
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	var incomplete, unready []string
	for _, c := range w.containers {
		s := w.containerStatus(c, status.Phase)
		if c.role == regular {
			status.ContainerStatuses = append(status.ContainerStatuses, s)
		} else {
			status.InitContainerStatuses = append(status.InitContainerStatuses, s)
		}
		if c.role != regular && !c.unblocksNext() && !w.initialized() {
			incomplete = append(incomplete, c.name)
		}
		if c.role != initContainer && !s.Ready {
			unready = append(unready, c.name)
		}
	}
	setCondition(status, condition(corev1.PodReadyToStartContainers, endpoint != nil, "", ""))
	setCondition(status, condition(corev1.PodInitialized, incomplete == nil, "ContainersNotInitialized", fmt.Sprint("containers with incomplete status: ", incomplete)))
	w.setReadiness(status, unready)
	if !conditionIs(status, corev1.PodScheduled) {
		setCondition(status, condition(corev1.PodScheduled, true, "", ""))
	}
	if endpoint != nil {
		endpoint.Update(w.pod, conditionIs(status, corev1.PodReady))
	}
	return w.writeStatus(ctx, status)
}

func (w *worker) setReadiness(status *corev1.PodStatus, unready []string) {
	ready := condition(corev1.PodReady, unready == nil, "ContainersNotReady", fmt.Sprint("containers with unready status: ", unready))
	switch status.Phase {
	case corev1.PodSucceeded:
		ready = condition(corev1.PodReady, false, "PodCompleted", "")
	case corev1.PodFailed:
		ready = condition(corev1.PodReady, false, "PodFailed", "")
	}
	containers := ready
	containers.Type = corev1.ContainersReady
	for _, gate := range w.pod.Spec.ReadinessGates {
		if ready.Status == corev1.ConditionTrue && !conditionIs(status, gate.ConditionType) {
			ready = condition(corev1.PodReady, false, "ReadinessGatesNotReady", fmt.Sprintf("the status of pod readiness gate %q is not \"True\"", gate.ConditionType))
		}
	}
	setCondition(status, ready)
	setCondition(status, containers)
}

func (w *worker) writeStatus(ctx context.Context, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(status, &w.pod.Status) {
		return nil
	}
	pod := *w.pod
	pod.Status = *status
	written, err := w.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
	if err == nil {
		w.setPod(written)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// withAddresses returns a copy of the pod whose status has the host IP and, if endpoint is not nil, the pod IP.
func (k *Kubelet) withAddresses(pod *corev1.Pod, endpoint *network.Endpoint) *corev1.Pod {
	copied := *pod
	copied.Status = *pod.Status.DeepCopy()
	if endpoint != nil {
		copied.Status.PodIP, copied.Status.PodIPs = endpoint.IP(), []corev1.PodIP{{IP: endpoint.IP()}}
	}
	if node, err := k.nodes.Get(pod.Spec.NodeName); err == nil {
		for _, a := range node.Status.Addresses {
			if a.Type == corev1.NodeInternalIP {
				copied.Status.HostIP, copied.Status.HostIPs = a.Address, []corev1.HostIP{{IP: a.Address}}
			}
		}
	}
	return &copied
}

func (w *worker) phase() corev1.PodPhase {
	every := func(test func(*container) bool) bool {
		return !slices.ContainsFunc(w.containers, func(c *container) bool { return c.role == regular && !test(c) })
	}
	switch ended := w.termination != nil && !w.anyRunning(); {
	case w.termination != nil && terminal(w.pod.Status.Phase):
		return w.pod.Status.Phase
	case ended && w.termination.phase != "":
		return w.termination.phase
	case ended && every(func(c *container) bool { return c.exit != nil && c.exit.ExitCode == 0 }):
		return corev1.PodSucceeded
	case ended:
		return corev1.PodFailed
	case every(func(c *container) bool { return c.current.Load() != nil || c.exit != nil }):
		return corev1.PodRunning
	}
	return corev1.PodPending
}

func (w *worker) containerStatus(c *container, phase corev1.PodPhase) corev1.ContainerStatus {
	s := corev1.ContainerStatus{Name: c.name, Image: c.spec(w.pod).Image, RestartCount: c.restarts, Started: new(false)}
	r := c.current.Load()
	if r != nil {
		s.ContainerID, s.Image, s.ImageID = r.ID, r.Spec.Image, r.Spec.Image
	}
	if previous := c.previous.Load(); previous != nil {
		s.LastTerminationState.Terminated = previous.Result
	}
	switch {
	case c.running():
		s.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(r.Began).Rfc3339Copy()}
		s.Started, s.Ready = new(r.Started.Load()), c.role != initContainer && r.Ready.Load()
	case c.waiting != nil && w.termination == nil:
		s.State.Waiting, s.LastTerminationState.Terminated = c.waiting, c.exit
	case c.exit != nil:
		s.State.Terminated, s.Ready = c.exit, c.role == initContainer && c.unblocksNext()
	case terminal(phase) && w.initialized():
		s.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated"}
	case len(w.pod.Spec.InitContainers) > 0:
		s.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
	default:
		s.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	}
	return s
}

// condition builds a pod condition. It includes the reason and the message only if the condition is false.
func condition(kind corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
	if holds {
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	return corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

func conditionIs(status *corev1.PodStatus, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

func setCondition(status *corev1.PodStatus, c corev1.PodCondition) {
	c.LastTransitionTime = now()
	for i, old := range status.Conditions {
		if old.Type == c.Type {
			if old.Status == c.Status {
				c.LastTransitionTime = old.LastTransitionTime
			}
			status.Conditions[i] = c
			return
		}
	}
	status.Conditions = append(status.Conditions, c)
}
