package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

func podRules() rules.Kind[*corev1.Pod] {
	return rules.Kind[*corev1.Pod]{
		ShortNames: []string{"po"},
		InAll:      true,
		Generation: true,
		KeepStatus: true, // preparePod replaces all of it but the QoS class.
		Create:     preparePod,
		Update: func(pod, old *corev1.Pod, subresource string) {
			if subresource == "status" {
				pod.OwnerReferences = old.OwnerReferences
				check.Default(&pod.Status.QOSClass, old.Status.QOSClass)
			}
		},
		ValidateUpdate: validatePodUpdate,
		ValidateStatus: validatePodStatus,
		Grace: func(pod *corev1.Pod, requested *int64) int64 {
			if pod.Spec.NodeName == "" || podstate.Finished(pod) {
				return 0
			}
			return ptr.Deref(requested, *pod.Spec.TerminationGracePeriodSeconds)
		},
		Fields: func(pod *corev1.Pod) fields.Set {
			return fields.Set{
				"spec.nodeName":            pod.Spec.NodeName,
				"spec.restartPolicy":       string(pod.Spec.RestartPolicy),
				"spec.schedulerName":       pod.Spec.SchedulerName,
				"spec.serviceAccountName":  pod.Spec.ServiceAccountName,
				"spec.hostNetwork":         strconv.FormatBool(pod.Spec.HostNetwork),
				"status.phase":             string(pod.Status.Phase),
				"status.podIP":             pod.Status.PodIP,
				"status.nominatedNodeName": pod.Status.NominatedNodeName,
			}
		},
		Columns: []rules.Column[*corev1.Pod]{
			rules.Col("Ready", readyCell),
			rules.Col("Status", podStatusCell),
			rules.Col("Restarts", restartsCell),
			rules.Age[*corev1.Pod](),
			rules.Wide("IP", func(pod *corev1.Pod) string { return rules.OrNone(pod.Status.PodIP) }),
			rules.Wide("Node", func(pod *corev1.Pod) string { return rules.OrNone(pod.Spec.NodeName) }),
		},
		Adjust: func(r *kinds.Resource) {
			r.Subresources = append(r.Subresources, "attach", "binding", "eviction", "exec", "log", "portforward", "proxy")
		},
	}
}

func readyCell(pod *corev1.Pod) string {
	ready := 0
	for _, c := range pod.Status.ContainerStatuses {
		if c.Ready {
			ready++
		}
	}
	return fmt.Sprintf("%d/%d", ready, len(pod.Spec.Containers))
}

func restartsCell(pod *corev1.Pod) string {
	restarts := 0
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		restarts += int(c.RestartCount)
	}
	return strconv.Itoa(restarts)
}

func podStatusCell(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil && !podstate.Finished(pod) {
		return "Terminating"
	}
	for i, c := range pod.Status.InitContainerStatuses {
		done := c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
		if done || pod.Status.Phase == corev1.PodRunning {
			continue
		}
		if reason := stateReason(c.State); reason != "" && reason != "PodInitializing" {
			return "Init:" + reason
		}
		return fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
	}
	for _, c := range pod.Status.ContainerStatuses {
		if reason := stateReason(c.State); reason != "" {
			return reason
		}
	}
	return cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
}

func stateReason(state corev1.ContainerState) string {
	switch {
	case state.Waiting != nil:
		return state.Waiting.Reason
	case state.Terminated != nil:
		return cmp.Or(state.Terminated.Reason, fmt.Sprintf("ExitCode:%d", state.Terminated.ExitCode))
	}
	return ""
}
