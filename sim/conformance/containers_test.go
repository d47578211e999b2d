package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestAMalformedImageNameIsNeverPulled(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	pod.Spec.Containers[0].Image = "Repo/X:"
	w.start(pod)
	w.awaitWaiting("p", "InvalidImageName")
}

func TestAProbeFindsOnlyItsOwnContainersPortNames(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString("http")}}, PeriodSeconds: 1}
	pod.Spec.Containers = append(pod.Spec.Containers, programContainer("server", "serve=:8080"))
	pod.Spec.Containers[0].ReadinessProbe, pod.Spec.Containers[1].ReadinessProbe = probe, probe
	w.start(pod)
	served := w.awaitPod("p", "has a ready server", func(p *corev1.Pod) bool {
		return len(p.Status.ContainerStatuses) == 2 && p.Status.ContainerStatuses[1].Ready
	})
	same(t, "whether the other container is ready", served.Status.ContainerStatuses[0].Ready, false)
}

func TestAProjectedFileHasItsMode(t *testing.T) {
	w := newWorld(t)
	w.kind("v1 ConfigMap").create(`{metadata: {name: m}, data: {a: a}}`).must(t)
	w.start(mount(w.pod("p", "mode=/m/script", "mode=/m/plain", "say=end"), "m", corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: "m"},
		Items:                []corev1.KeyToPath{{Key: "a", Path: "script", Mode: new(int32(0o755))}, {Key: "a", Path: "plain"}},
	}}))
	same(t, "the log", w.awaitLog("p", "end"), "-rwxr-xr-x\n-rw-r--r--\nend\n")
}

func TestAGatedPodSaysSoFromItsCreation(t *testing.T) {
	pod := newWorld(t).kind("v1 Pod").try(`{metadata: {name: p}, spec: {schedulingGates: [{name: example.com/wait}], ` + plainContainers + `}}`).must(t)
	require.Contains(t, at(pod, "status.conditions"), `"reason":"SchedulingGated","status":"False","type":"PodScheduled"`)
}

func TestAnUpdateOfAPodNeedNotRepeatWhatAdmissionAdded(t *testing.T) {
	pods := newWorld(t).kind("v1 Pod")
	const bare = `{metadata: {name: p}, spec: {schedulerName: nobody, serviceAccountName: default, automountServiceAccountToken: false, ` + plainContainers + `}}`
	created := pods.create(bare).must(t)
	same(t, "the spec", at(pods.update(pods.parse(bare)).must(t), "spec"), at(created, "spec"))
}
