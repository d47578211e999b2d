package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func podRules() rules.Kind[*corev1.Pod] {
	return rules.Kind[*corev1.Pod]{
		ShortNames: []string{"po"},
		InAll:      true,
		Generation: true,
		Defaults:   podspec.DefaultPod,
		Create: func(pod *corev1.Pod) {
			pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: qosClass(pod)}
		},
		Update: func(pod, old *corev1.Pod, subresource string) {
			if subresource == "status" {
				pod.OwnerReferences = old.OwnerReferences
				rules.Default(&pod.Status.QOSClass, old.Status.QOSClass)
			}
		},
		Validate:       func(pod *corev1.Pod) field.ErrorList { return podspec.Validate(rules.Spec, &pod.Spec) },
		ValidateUpdate: validatePodUpdate,
		Grace: func(pod *corev1.Pod, requested *int64) int64 {
			if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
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
			r.Subresources = append(r.Subresources, "binding", "eviction", "log", "portforward", "proxy")
		},
	}
}

func qosClass(pod *corev1.Pod) corev1.PodQOSClass {
	some, all := false, true
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
			some = some || !request.IsZero() || !limit.IsZero()
			all = all && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case all:
		return corev1.PodQOSGuaranteed
	default:
		return corev1.PodQOSBurstable
	}
}

// validatePodUpdate refuses changes to immutable fields. It copies the changes that are allowed onto the old spec,
// which must then equal the new one.
func validatePodUpdate(pod, old *corev1.Pod) field.ErrorList {
	allowed := old.Spec.DeepCopy()
	for i := range min(len(allowed.Containers), len(pod.Spec.Containers)) {
		allowed.Containers[i].Image = pod.Spec.Containers[i].Image
	}
	for i := range min(len(allowed.InitContainers), len(pod.Spec.InitContainers)) {
		allowed.InitContainers[i].Image = pod.Spec.InitContainers[i].Image
	}
	allowed.ActiveDeadlineSeconds = pod.Spec.ActiveDeadlineSeconds
	allowed.Tolerations = pod.Spec.Tolerations
	allowed.SchedulingGates = pod.Spec.SchedulingGates

	var p rules.Problems
	for _, before := range old.Spec.Tolerations {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&before) }) {
			p.Add(field.Forbidden(rules.Spec.Child("tolerations"), "existing toleration can not be modified except its tolerationSeconds"))
			break
		}
	}
	for i, gate := range pod.Spec.SchedulingGates {
		if !slices.Contains(old.Spec.SchedulingGates, gate) {
			p.Add(field.Forbidden(rules.Spec.Child("schedulingGates").Index(i), "only deletion is allowed, but found new scheduling gate '"+gate.Name+"'"))
		}
	}
	if !equality.Semantic.DeepEqual(allowed, &pod.Spec) {
		p.Add(field.Forbidden(rules.Spec, "pod updates may not change fields other than `spec.containers[*].image`,"+
			"`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"+
			"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"))
	}
	return p.List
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
	if pod.DeletionTimestamp != nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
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
