package conformance

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func proxyGet(w *world, resource, target string) result[string] {
	answer := w.client.CoreV1().RESTClient().Get().Namespace(w.ns).Resource(resource).Name(target).SubResource("proxy").Suffix("a/b").Do(w.ctx)
	body, _ := answer.Raw()
	return got(string(body), answer.Error())
}

func awaitProxy(w *world, resource, target, want string) {
	w.t.Helper()
	w.eventually(target+" answers", func() error {
		answer := proxyGet(w, resource, target)
		if answer.err == nil && answer.value != want {
			return fmt.Errorf("the answer is %q", answer.value)
		}
		return answer.err
	})
}

func TestPodProxyIgnoresReadiness(t *testing.T) {
	w := newWorld(t)
	waiting := w.pod("waiting")
	waiting.Spec.SchedulerName = "nobody"
	w.start(waiting)
	proxyGet(w, "pods", "waiting:80").refused(t, metav1.StatusReasonBadRequest, "address not allowed")
	w.start(serverPod(w, "p", ""))
	awaitProxy(w, "pods", "p:8080", "p /a/b\n")
	same(t, "with no port", proxyGet(w, "pods", "p").must(t), "p /a/b\n")
	proxyGet(w, "pods", "p:9").refused(t, metav1.StatusReasonServiceUnavailable, "error trying to reach service")
	if proxyGet(w, "pods", "p:http").err == nil {
		t.Error("a port's name works")
	}
}

func TestServiceProxyUsesReadyEndpointsAndTheServicesPort(t *testing.T) {
	w := newWorld(t)
	expose(w, "ready", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone})
	expose(w, "all", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true})
	w.start(serverPod(w, "p", ""))
	awaitProxy(w, "services", "all:80", "p /a/b\n")
	proxyGet(w, "services", "ready:80").refused(t, metav1.StatusReasonServiceUnavailable, "no endpoints available for service")
	proxyGet(w, "services", "all:8080").refused(t, metav1.StatusReasonServiceUnavailable, "no service port 8080 found")
	w.annotatePod("p", "signal", "ready")
	awaitProxy(w, "services", "ready:80", "p /a/b\n")
}

func TestLogOptions(t *testing.T) {
	w := newWorld(t)
	w.start(w.pod("p", "say=one", "say=two"))
	w.awaitLog("p", "two")
	read := func(options corev1.PodLogOptions) result[string] {
		answer := w.podAPI().GetLogs("p", &options).Do(w.ctx)
		body, _ := answer.Raw()
		return got(string(body), answer.Error())
	}
	same(t, "the tail", read(corev1.PodLogOptions{TailLines: new(int64(1))}).must(t), "two\n")
	same(t, "the first bytes", read(corev1.PodLogOptions{LimitBytes: new(int64(2))}).must(t), "on")
	read(corev1.PodLogOptions{Container: "other"}).refused(t, metav1.StatusReasonBadRequest, "container other is not valid for pod p")
}
