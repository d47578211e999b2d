package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim"
)

func TestARunningContainerKeepsTheStateAndTheLogOfItsLastRun(t *testing.T) {
	s := newSite(t, sim.Options{Images: testImages()})
	s.claim("p", "1Mi", "")
	s.podOn("p", `fail-once=/data/failed, say=running`)
	s.awaitLog("p", "running")
	status := s.awaitPod("p", func(p *corev1.Pod) bool { return isReady(p) && p.Status.ContainerStatuses[0].RestartCount > 0 }).Status.ContainerStatuses[0]
	require.EqualValues(t, 1, status.LastTerminationState.Terminated.ExitCode)
	log, err := s.client.CoreV1().Pods("default").GetLogs("p", &corev1.PodLogOptions{Previous: true}).DoRaw(t.Context())
	require.NoError(t, err)
	require.Equal(t, "fail-once: failing once\n", string(log))
}
