package kubelet_test

import (
	"context"
	"fmt"
	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// These tests cover what only the simulator can do. The conformance suite has what a real cluster does too.

func TestMain(m *testing.M) {
	sim.Main(sim.Program{Name: testprogram.Name, Main: testprogram.Main}, sim.Program{Name: "native", Main: native})
	if os.Getenv(victimEnv) != "" {
		victim()
	}
	m.Run()
}

var images = []sim.Image{{Name: "testprogram", Entrypoint: []string{testprogram.Path}, Files: map[string]string{testprogram.Path: testprogram.Name, "/bin/renamed": "native"}}}

type world struct {
	*sim.Cluster
	t    *testing.T
	core typedcorev1.CoreV1Interface
	pods typedcorev1.PodInterface
}

func start(t *testing.T, o sim.Options) world {
	t.Parallel()
	o.Images = images
	c := sim.StartTest(t, o)
	core := kubernetes.NewForConfigOrDie(c.Config()).CoreV1()
	return world{c, t, core, core.Pods("default")}
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) refused(err error, text string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func (w world) apply(format string, args ...any) {
	w.t.Helper()
	w.must(w.Apply(w.t.Context(), fmt.Appendf(nil, format, args...)))
}

// podYAML returns a pod with one container, "main". Both container and spec are fields in YAML's flow style.
func podYAML(name, container, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: main, image: testprogram, %s}], %s}}", name, container, spec)
}

func (w world) pod(name, container, spec string) {
	w.t.Helper()
	w.apply("%s", podYAML(name, container, spec))
}

// podOn mounts a volume at /v.
func (w world) podOn(name, node, source, steps string) {
	w.t.Helper()
	w.pod(name, "volumeMounts: [{name: v, mountPath: /v}], args: ["+steps+"]", "nodeName: '"+node+"', volumes: [{name: v, "+source+"}]")
}

func (w world) claim(name, class, mode string) {
	w.t.Helper()
	w.apply("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {storageClassName: %s, accessModes: [%s], resources: {requests: {storage: 1Mi}}}}", name, class, mode)
}

// await waits until the text that read returns has all the parts, and returns it.
func (w world) await(read func() string, parts ...string) string {
	w.t.Helper()
	var text string
	if wait.PollUntilContextTimeout(context.Background(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		text = read()
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }), nil
	}) != nil {
		w.t.Fatalf("waited a minute for %q in: %s", parts, text)
	}
	return text
}

func (w world) log(pod string) func() string {
	return func() string {
		log, _ := w.pods.GetLogs(pod, &corev1.PodLogOptions{Container: "main"}).DoRaw(w.t.Context()) // An error's text is in the body.
		return string(log)
	}
}

// status returns a function that describes a pod's status, or says "gone" if the pod does not exist.
func (w world) status(name string) func() string {
	return func() string {
		pod, err := w.pods.Get(w.t.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return "gone"
		}
		w.must(err)
		return fmt.Sprintf("on %q %s", pod.Spec.NodeName, pod.Status.String())
	}
}

const (
	ready   = "Type:Ready,Status:True"
	unready = "Type:Ready,Status:False"
)

func (w world) events() string {
	list, err := w.core.Events("default").List(w.t.Context(), metav1.ListOptions{})
	w.must(err)
	var text strings.Builder
	for _, e := range list.Items {
		fmt.Fprintf(&text, "%s %s: %s\n", e.InvolvedObject.Name, e.Reason, e.Message)
	}
	return text.String()
}

// binding is a claim's phase and the name of its volume.
func (w world) binding(name string) func() string {
	return func() string {
		claim, err := w.core.PersistentVolumeClaims("default").Get(w.t.Context(), name, metav1.GetOptions{})
		w.must(err)
		return string(claim.Status.Phase) + " " + claim.Spec.VolumeName
	}
}

func (w world) awaitBound(claim string) (volume string) {
	w.t.Helper()
	return strings.TrimPrefix(w.await(w.binding(claim), "Bound"), "Bound ")
}

func (w world) deletePod(name string, grace int64) {
	w.t.Helper()
	w.must(w.pods.Delete(w.t.Context(), name, *metav1.NewDeleteOptions(grace)))
}
