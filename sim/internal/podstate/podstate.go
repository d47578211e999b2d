// Package podstate answers what the API server and the controllers both ask of a pod's status.
package podstate

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ReadySince returns when a pod's Ready condition became true, and whether it is true.
func ReadySince(pod *corev1.Pod) (time.Time, bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return c.LastTransitionTime.Time, true
		}
	}
	return time.Time{}, false
}

// Ready reports whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	_, ready := ReadySince(pod)
	return ready
}

// ReadyAndNotDeleted reports whether a pod is ready, and its deletion has not begun.
func ReadyAndNotDeleted(pod *corev1.Pod) bool { return Ready(pod) && pod.DeletionTimestamp == nil }

// Finished reports whether a pod has succeeded or failed, and so will never run again.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
