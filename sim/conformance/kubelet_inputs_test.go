package conformance

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
)

func putSettings(w *world, value string) {
	w.t.Helper()
	apply := corev1ac.ConfigMap("settings", w.ns).WithData(map[string]string{"key": value})
	got(w.client.CoreV1().ConfigMaps(w.ns).Apply(w.ctx, apply, metav1.ApplyOptions{FieldManager: "test"})).must(w.t)
}

var settings = corev1.LocalObjectReference{Name: "settings"}

func withSettings(pod *corev1.Pod) *corev1.Pod {
	return mount(pod, "settings", corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: settings}})
}

func TestKubeletExpandsVariables(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p", "say=$(A) $(LATE) $(NONE) $$(A) $A $(A", "env=B", "say=end")
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "A", Value: "a"}, {Name: "B", Value: "$(A)+$(LATE)"}, {Name: "LATE", Value: "late"}}
	w.start(pod)
	same(t, "the log", w.awaitLog("p", "end"), "a late $(NONE) $(A) $A $(A\nB=a+$(LATE)\nend\n")
}

func TestKubeletFillsVariablesFromThePodAndItsObjects(t *testing.T) {
	w := newWorld(t)
	putSettings(w, "set")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string][]byte{"key": []byte("hidden")}}
	got(w.client.CoreV1().Secrets(w.ns).Create(w.ctx, secret, metav1.CreateOptions{})).must(t)
	pod := w.pod("p", "say=$(NAME) $(NODE) $(IP) $(LABEL) $(ALL_key) $(SECRET) $(MEMORY)", "show=/secret/key", "say=end")
	pod.Labels = map[string]string{"tier": "gold"}
	main := &pod.Spec.Containers[0]
	main.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("100Mi")}
	main.EnvFrom = []corev1.EnvFromSource{{Prefix: "ALL_", ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: settings}}}
	main.Env = []corev1.EnvVar{
		fieldEnv("NAME", "metadata.name"), fieldEnv("NODE", "spec.nodeName"), fieldEnv("IP", "status.podIP"), fieldEnv("LABEL", "metadata.labels['tier']"),
		{Name: "SECRET", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: settings, Key: "key"}}},
		{Name: "MEMORY", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.memory", Divisor: resource.MustParse("1M")}}},
	}
	w.start(mount(pod, "secret", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "settings"}}))
	pod = w.awaitReady("p")
	same(t, "the log", w.awaitLog("p", "end"), fmt.Sprintf("p %s %s gold set hidden 105\nhidden\nend\n", pod.Spec.NodeName, pod.Status.PodIP))
}

func TestKubeletRefusesAnUnknownVariableInASubPath(t *testing.T) {
	w := newWorld(t)
	pod := withScratch(w.pod("p"))
	pod.Spec.Containers[0].VolumeMounts[0].SubPathExpr = "$(NONE)"
	w.start(pod)
	same(t, "the message", firstStatus(w.awaitWaiting("p", "CreateContainerConfigError")).State.Waiting.Message, "missing value for NONE")
}

func TestKubeletRefusesAVariableFromAMissingKey(t *testing.T) {
	w := newWorld(t)
	putSettings(w, "set")
	pod := w.pod("p")
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "V", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: settings, Key: "other"}}}}
	w.start(pod)
	same(t, "the message", firstStatus(w.awaitWaiting("p", "CreateContainerConfigError")).State.Waiting.Message, "couldn't find key other in ConfigMap "+w.ns+"/settings")
}

func TestKubeletWaitsForAMissingConfigMap(t *testing.T) {
	w := newWorld(t)
	w.start(withSettings(w.pod("p", "show=/settings/key")))
	w.awaitEventOn("p", "FailedMount", `configmap "settings" not found`)
	same(t, "the phase", w.awaitWaiting("p", "ContainerCreating").Status.Phase, corev1.PodPending)
	putSettings(w, "arrived")
	w.awaitLog("p", "arrived")
}

func TestKubeletRefreshesVolumesButNotASubPath(t *testing.T) {
	w := newWorld(t)
	putSettings(w, "old")
	pod := withAnnotationFile(withSettings(w.pod("p", "watch=/settings/key", "watch=/pod/signal",
		"env=SIGNAL", "await=/settings/updated", "watch=/frozen", "await=/settings/later", "expect=/frozen,new")))
	pod.Annotations = map[string]string{"signal": "first"}
	main := &pod.Spec.Containers[0]
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "settings", MountPath: "/frozen", SubPath: "key"})
	main.Env = []corev1.EnvVar{fieldEnv("SIGNAL", "metadata.annotations['signal']")}
	w.start(pod)
	w.awaitLog("p", "SIGNAL=first")
	patchSettings := func(data string) {
		got(w.client.CoreV1().ConfigMaps(w.ns).Patch(w.ctx, "settings", types.MergePatchType, []byte(`{"data":`+data+`}`), metav1.PatchOptions{})).must(t)
	}
	patchSettings(`{"key":"new","updated":""}`)
	w.annotatePod("p", "signal", "second")
	w.awaitLog("p", "/settings/key: new")
	w.awaitLog("p", "/pod/signal: second")
	w.awaitLog("p", "/frozen: old")

	// The container now fails over the stale subPath, and starts again.
	patchSettings(`{"later":""}`)
	w.annotatePod("p", "signal", "third")
	w.awaitLog("p", "SIGNAL=third")
	w.awaitLog("p", "/frozen: new")
}

func TestKubeletGivesEachPodItsOwnSubPath(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("shared", "shared", "1Mi", corev1.ReadWriteMany))
	for i, name := range []string{"a", "b"} {
		pod := withClaim(w.pod(name, "write=/data/owner,$(NAME)"), "shared")
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: w.workers()[i]}
		pod.Spec.Containers[0].Env = []corev1.EnvVar{fieldEnv("NAME", "metadata.name")}
		pod.Spec.Containers[0].VolumeMounts[0].SubPathExpr = "$(NAME)"
		w.start(pod)
	}
	w.start(withClaim(w.pod("reader", "await=/data/a/owner", "await=/data/b/owner", "list=/data", "watch=/data/b/owner"), "shared"))
	w.awaitLog("reader", "[a b]\n")
	w.awaitLog("reader", "/data/b/owner: b")
}

func TestKubeletChecksTheTypeOfAHostPath(t *testing.T) {
	w := newWorld(t)
	path := "/mnt/" + w.ns
	w.start(mount(w.pod("p"), "host", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: new(corev1.HostPathDirectory)}}))
	w.awaitEventOn("p", "FailedMount", "hostPath type check failed: "+path+" is not a directory")
}

func TestKubeletKeepsAHostPathOnItsNode(t *testing.T) {
	w := newWorld(t)
	nodes := w.workers()
	on := func(node, name string, steps ...string) {
		pod := mount(w.pod(name, steps...), "host", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp/" + w.ns, Type: new(corev1.HostPathDirectoryOrCreate)}})
		pod.Spec.NodeName, pod.Spec.SecurityContext = node, &corev1.PodSecurityContext{RunAsUser: new(int64(0))}
		w.start(pod)
	}
	on(nodes[0], "writer", "write=/host/file,x", "say=written")
	w.awaitLog("writer", "written")
	on(nodes[0], "near", "list=/host")
	on(nodes[1], "far", "list=/host")
	w.awaitLog("near", "[file]")
	w.awaitLog("far", "[]")
}
