package render

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// IsLegacyPod says whether a pod is another operator's, in which etcd runs with no agent and no probe port.
func IsLegacyPod(pod *corev1.Pod) bool { return pod.Annotations[annotationRevision] == "" }

// WithClusterLabel returns a copy of the labels with the cluster's label added.
func (n Names) WithClusterLabel(labels map[string]string) map[string]string {
	return overlay(labels, n.Selector())
}

// adoptLegacyPods gives a StatefulSet the older operator's selector, and an init container that takes over the old
// data. Neither is part of a pod's revision, so the end of a migration restarts nothing.
func adoptLegacyPods(set *appsv1.StatefulSet, s state.AppliedSpec, agentImage string) {
	if s.Legacy.Selector == nil {
		return
	}
	pod := &set.Spec.Template
	set.Spec.Selector.MatchLabels = s.Legacy.Selector
	pod.Labels = overlay(pod.Labels, s.Legacy.Selector)
	if s.Legacy.DataDir == "" {
		return
	}
	// An init container changes the data's owner, because the old pods ran as root, and no fsGroup reaches a host path
	// or most shared volumes.
	take := RestrictedContainer("take-over", agentImage, s.Process.Pod.Spec.Resources, corev1.VolumeMount{Name: DataVolume, MountPath: dataPath})
	take.Command = []string{AgentPath, "take-over", "--volume=" + dataPath, "--from=" + s.Legacy.DataDir, "--to=$(POD_NAME)",
		fmt.Sprint("--user=", *pod.Spec.SecurityContext.RunAsUser), fmt.Sprint("--group=", *pod.Spec.SecurityContext.RunAsGroup)}
	take.SecurityContext.RunAsUser, take.SecurityContext.RunAsNonRoot = new(int64(0)), new(false)
	take.SecurityContext.Capabilities.Add = []corev1.Capability{"CHOWN", "DAC_OVERRIDE"}
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, take)
}
