package kube

import (
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LastWarning returns the message of an object's latest event, if that is a warning. A workload's warning is out of
// date once a normal event follows it. Claims and pods repeat routine events, so for them set chatty, which ignores
// normal events. A pod's warning is still out of date once the pod has got past the step that it is about.
func LastWarning(ctx context.Context, live client.Reader, object client.Object, chatty bool) (string, error) {
	var list corev1.EventList
	err := live.List(ctx, &list, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
	pod, isPod := object.(*corev1.Pod)
	scheduled := isPod && pod.Spec.NodeName != ""
	events := slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
		routine := chatty && e.Type != corev1.EventTypeWarning && e.Reason != "Started"
		return routine || scheduled && e.Reason == "FailedScheduling"
	})
	if len(events) == 0 {
		return "", err
	}
	latest := slices.MaxFunc(events, func(a, b corev1.Event) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		return order
	})
	// Ignore Unhealthy events: a probe fails only in a container that has started, though the pod's status may not show
	// that yet.
	if latest.Type != corev1.EventTypeWarning || latest.Reason == "Unhealthy" {
		return "", nil
	}
	return latest.Message, nil
}

// Unschedulable returns the scheduler's message for a pod that cannot be scheduled, or "".
func Unschedulable(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}

// Exit returns how the named container of a pod terminated, or nil if it has not. The pod's phase would not do, since a
// webhook may have added containers that never end.
func Exit(pod *corev1.Pod, container string) *corev1.ContainerStateTerminated {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == container {
			return c.State.Terminated
		}
	}
	return nil
}

// JobEnding returns the condition with which a Job has ended, or nil.
func JobEnding(job *batchv1.Job) *batchv1.JobCondition {
	for _, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

// Truncate shortens a message from elsewhere and drops its final full stop, so that it can be quoted inside a sentence.
func Truncate(text string) string {
	const most = 400
	text = strings.TrimSuffix(strings.TrimSpace(text), ".")
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}

// Quantity returns a number of bytes as a Kubernetes quantity, which prints as in "256Mi".
func Quantity(bytes int64) *resource.Quantity { return resource.NewQuantity(bytes, resource.BinarySI) }
