package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

func TestKubeletRestartKeepsEmptyDirAndSkipsInitContainers(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p", "append=/scratch/runs,main", "fail-once=/scratch/failed", "show=/scratch/runs")
	pod.Spec.InitContainers = []corev1.Container{programContainer("init", "append=/scratch/runs,init", "exit=0")}
	w.start(withScratch(pod))
	same(t, "the log", w.awaitLog("p", "main\nmain\n"), "init\nmain\nmain\n\n")
	status := firstStatus(w.awaitPod("p", "has restarted", func(p *corev1.Pod) bool { return isReady(p) && firstStatus(p).RestartCount > 0 }))
	same(t, "restartCount", status.RestartCount, 1)

	w.deletePod("p")
	untilGone(w, w.podAPI(), "p")
	w.start(withScratch(w.pod("p", "list=/scratch")))
	w.awaitLog("p", "[]")
}

func TestKubeletRetriesAFailingInitContainer(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	pod.Spec.InitContainers = []corev1.Container{programContainer("init", "exit=3")}
	w.start(pod)
	pod = w.awaitPod("p", "has retried", func(p *corev1.Pod) bool {
		return len(p.Status.InitContainerStatuses) > 0 && p.Status.InitContainerStatuses[0].RestartCount > 0
	})
	same(t, "the phase", pod.Status.Phase, corev1.PodPending)
	same(t, "the main container's reason", firstStatus(pod).State.Waiting.Reason, "PodInitializing")
	same(t, "Initialized", conditionOf(pod, corev1.PodInitialized).Message, "containers with incomplete status: [init]")
}

func TestKubeletRunsASidecarBesideAPodThatCompletes(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p", "await=/scratch/side", "exit=0")
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.InitContainers = []corev1.Container{programContainer("side", "write=/scratch/side,x")}
	pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	w.start(withScratch(pod))
	side := w.awaitPhase("p", corev1.PodSucceeded).Status.InitContainerStatuses[0]
	same(t, "whether the sidecar has stopped", side.State.Terminated != nil, true)
}

func TestKubeletRestartPoliciesDecideThePhase(t *testing.T) {
	w := newWorld(t)
	never, onFailure := w.pod("never", "exit=7"), withScratch(w.pod("on-failure", "fail-once=/scratch/f", "exit=0"))
	never.Spec.RestartPolicy, onFailure.Spec.RestartPolicy = corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure
	w.start(never)
	w.start(onFailure)
	exit := firstStatus(w.awaitPhase("never", corev1.PodFailed)).State.Terminated
	same(t, "the exit code", exit.ExitCode, 7)
	same(t, "the reason", exit.Reason, "Error")
	done := w.awaitPhase("on-failure", corev1.PodSucceeded)
	same(t, "restartCount", firstStatus(done).RestartCount, 1)
	same(t, "the reason", firstStatus(done).State.Terminated.Reason, "Completed")
	same(t, "the reason of Ready", conditionOf(done, corev1.PodReady).Reason, "PodCompleted")
}

// Only a crash loop is sure to have a previous run. While a container starts again, a real kubelet's garbage collection
// can erase the state and the log of its last run.
func TestKubeletBacksOffACrashLoop(t *testing.T) {
	w := newWorld(t)
	w.start(w.pod("p", "say=failing", "exit=2"))
	pod := w.awaitWaiting("p", "CrashLoopBackOff")
	same(t, "the phase", pod.Status.Phase, corev1.PodRunning)
	same(t, "the last exit code", firstStatus(pod).LastTerminationState.Terminated.ExitCode, 2)
	w.awaitEventOn("p", "BackOff", "Back-off restarting failed container main")
	w.eventually("the previous run's log is kept", func() error {
		log, err := w.podAPI().GetLogs("p", &corev1.PodLogOptions{Previous: true, TailLines: new(int64(1))}).DoRaw(w.ctx)
		if err == nil && string(log) != "failing\n" {
			return fmt.Errorf("it is %q", log)
		}
		return err
	})
}

func TestKubeletReportsTerminationMessages(t *testing.T) {
	w := newWorld(t)
	cases := map[string]struct {
		steps []string
		want  string
	}{
		"file":    {[]string{"say=logged", "write=/dev/termination-log,written\n", "exit=1"}, "written\n"},
		"log":     {[]string{"say=logged", "exit=1"}, "logged\n"},
		"success": {[]string{"say=logged", "exit=0"}, ""},
	}
	for name, c := range cases {
		pod := w.pod(name, c.steps...)
		pod.Spec.RestartPolicy, pod.Spec.Containers[0].TerminationMessagePolicy = corev1.RestartPolicyNever, corev1.TerminationMessageFallbackToLogsOnError
		w.start(pod)
	}
	for name, c := range cases {
		pod := w.awaitPod(name, "has exited", func(p *corev1.Pod) bool { return firstStatus(p).State.Terminated != nil })
		same(t, "the message of "+name, firstStatus(pod).State.Terminated.Message, c.want)
	}
}

func TestKubeletReportsACommandThatDoesNotExist(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	pod.Spec.RestartPolicy, pod.Spec.Containers[0].Command = corev1.RestartPolicyNever, []string{"/bin/missing"}
	w.start(pod)
	exit := firstStatus(w.awaitPhase("p", corev1.PodFailed)).State.Terminated
	same(t, "the exit code", exit.ExitCode, 128)
	same(t, "the reason", exit.Reason, "StartError")
	same(t, "whether the message names the file: "+exit.Message, strings.Contains(exit.Message, "stat /bin/missing: no such file or directory"), true)
}

func TestKubeletBacksOffAnImageThatDoesNotExist(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	pod.Spec.Containers[0].Image = "localhost:1/missing:v1"
	w.start(pod)
	w.awaitEventOn("p", "Failed", `Failed to pull image "localhost:1/missing:v1"`)
	same(t, "the phase", w.awaitWaiting("p", "ImagePullBackOff").Status.Phase, corev1.PodPending)
}

func TestKubeletKillsAContainerThatOutlastsItsGrace(t *testing.T) {
	w := newWorld(t)
	for name, steps := range map[string][]string{"obedient": {"say=up"}, "stubborn": {"ignore-term", "say=up"}} {
		pod := w.pod(name, steps...)
		pod.Finalizers = []string{"example.com/keep"}
		if name == "stubborn" {
			pod.Spec.TerminationGracePeriodSeconds = new(int64(3))
		}
		w.start(pod)
		defer func() {
			got(w.podAPI().Patch(w.ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})).must(t)
		}()
	}
	for _, name := range []string{"obedient", "stubborn"} {
		w.awaitLog(name, "up")
		w.deletePod(name)
	}
	w.awaitPhase("obedient", corev1.PodSucceeded)
	same(t, "the exit code", firstStatus(w.awaitPhase("stubborn", corev1.PodFailed)).State.Terminated.ExitCode, 137)
}

func signalProbe(want string) *corev1.Probe {
	return &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 30, FailureThreshold: 1, ProbeHandler: corev1.ProbeHandler{
		Exec: &corev1.ExecAction{Command: []string{testprogram.Path, "expect=/pod/signal," + want, "exit=0"}},
	}}
}

func TestKubeletReadinessFollowsTheProbe(t *testing.T) {
	w := newWorld(t)
	pod := withAnnotationFile(w.pod("p"))
	pod.Spec.Containers[0].ReadinessProbe = signalProbe("ready")
	w.start(pod)
	w.awaitEventOn("p", "Unhealthy", "Readiness probe failed")
	same(t, "Ready", conditionOf(w.awaitPhase("p", corev1.PodRunning), corev1.PodReady).Message, "containers with unready status: [main]")
	w.annotatePod("p", "signal", "ready")
	w.awaitReady("p")
	w.annotatePod("p", "signal", "sick")
	same(t, "restartCount", firstStatus(w.awaitPod("p", "is unready", func(p *corev1.Pod) bool { return !isReady(p) })).RestartCount, 0)
}

func TestKubeletLivenessWaitsForTheStartupProbe(t *testing.T) {
	w := newWorld(t)
	pod := withAnnotationFile(w.pod("p", "serve=:8080"))
	main := &pod.Spec.Containers[0]
	main.StartupProbe = signalProbe("started")
	main.StartupProbe.FailureThreshold = 100000
	main.LivenessProbe = &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 1, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt(9)}}}
	w.start(pod)
	w.awaitEventOn("p", "Unhealthy", "Startup probe failed")
	status := firstStatus(w.awaitPhase("p", corev1.PodRunning))
	same(t, "started", *status.Started, false)
	same(t, "restartCount", status.RestartCount, 0)
	w.annotatePod("p", "signal", "started")
	w.awaitEventOn("p", "Killing", "failed liveness probe, will be restarted")
	w.awaitPod("p", "has restarted", func(p *corev1.Pod) bool { return firstStatus(p).RestartCount > 0 })
}

func TestKubeletProbesANamedPortOverHTTPAndTCP(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p", "serve=:8080")
	pod.Spec.Containers[0].StartupProbe = &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 100000, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(8080)}}}
	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("http")}}}
	w.start(pod)
	same(t, "started", *firstStatus(w.awaitReady("p")).Started, true)
}

func TestKubeletRunsLifecycleHooks(t *testing.T) {
	w := newWorld(t)
	pod := withScratch(w.pod("p", "ignore-term", "watch=/scratch/hook"))
	write := func(text string) *corev1.LifecycleHandler {
		return &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{testprogram.Path, "write=/scratch/hook," + text, "exit=0"}}}
	}
	pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PostStart: write("started"), PreStop: write("stopping")}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	w.start(pod)
	w.awaitLog("p", "hook: started")
	w.deletePod("p")
	w.awaitLog("p", "hook: stopping")
	w.awaitLog("p", "terminated")
	require.NoError(t, w.podAPI().Delete(w.ctx, "p", *metav1.NewDeleteOptions(0)))
}

func TestKubeletEndsAPodAtItsDeadline(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	pod.Spec.ActiveDeadlineSeconds = new(int64(1))
	w.start(pod)
	same(t, "the reason", w.awaitPhase("p", corev1.PodFailed).Status.Reason, "DeadlineExceeded")
}
