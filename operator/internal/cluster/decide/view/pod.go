package view

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// Present says whether the member's pod exists and is not being deleted.
func (m *Member) Present() bool { return m.Pod != nil && m.Pod.DeletionTimestamp == nil }

// PodReady says whether the member's pod is ready. For an older operator's member it is enough that etcd serves, since
// those pods' probes need a shell that etcd's later images lack.
func (m *Member) PodReady() bool { return passesProbe(m) || m.IsLegacy() && m.Serving }

func passesProbe(m *Member) bool {
	return m.Present() && readyCondition(m.Pod).Status == corev1.ConditionTrue
}

// ReadyChanged returns when the pod last became ready or unready. The member must have a pod.
func (m *Member) ReadyChanged() time.Time { return readyCondition(m.Pod).LastTransitionTime.Time }

func readyCondition(pod *corev1.Pod) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c
		}
	}
	return corev1.PodCondition{}
}

// Container returns the status of etcd's container, or the zero value if there is none.
func (m *Member) Container() corev1.ContainerStatus {
	if m.Pod != nil {
		for _, c := range m.Pod.Status.ContainerStatuses {
			if c.Name == render.Container {
				return c
			}
		}
	}
	return corev1.ContainerStatus{}
}

// LastExit returns how etcd's container last ended, or nil if it never has.
func (m *Member) LastExit() *corev1.ContainerStateTerminated {
	c := m.Container()
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

// Idle says whether there is evidence that etcd is not running in the pod. A pod that merely does not respond does not
// count.
func (m *Member) Idle() bool {
	return m.Present() && !m.NodeAway && !m.Probe.Running && (m.Report.State != "" || m.Container().State.Running == nil)
}

// Outdated says whether the pod runs another version, other options or another template than the applied spec has.
func (m *Member) Outdated() bool {
	return m.Present() && !mustNotRestart(m) && !render.RunsProcess(m.Pod, m.View.State.Applied.Process)
}
