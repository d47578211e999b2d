package conformance

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func expose(w *world, name string, spec corev1.ServiceSpec) {
	w.t.Helper()
	spec.Selector = map[string]string{"app": "server"}
	spec.Ports = []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}}
	got(w.client.CoreV1().Services(w.ns).Create(w.ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})).must(w.t)
}

// serverPod returns a pod that serves HTTP, and that is ready once its annotation "signal" is "ready".
func serverPod(w *world, name, subdomain string) *corev1.Pod {
	pod := withAnnotationFile(w.pod(name, "serve=:8080"))
	pod.Labels, pod.Spec.Hostname, pod.Spec.Subdomain = map[string]string{"app": "server"}, name, subdomain
	pod.Spec.Containers[0].ReadinessProbe = signalProbe("ready")
	return pod
}

func TestDNSListsReadyPodsUnlessAllArePublished(t *testing.T) {
	w := newWorld(t)
	expose(w, "ready", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone})
	expose(w, "all", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true})
	w.start(serverPod(w, "s", "ready"))
	ip := w.awaitPhase("s", corev1.PodRunning).Status.PodIP
	// A short name that the cluster does not know would go on to a resolver outside it.
	domain := "." + w.ns + ".svc.cluster.local"
	w.start(w.pod("client", "resolve=all", "resolve=ready"+domain, "resolve=s.ready"+domain, "resolve=s.all"+domain))
	for _, line := range []string{"all: " + ip, "ready" + domain + ": NXDOMAIN", "s.ready" + domain + ": NXDOMAIN", "s.all" + domain + ": NXDOMAIN"} {
		w.awaitLog("client", line+"\n")
	}
	w.annotatePod("s", "signal", "ready")
	w.awaitLog("client", "\nready"+domain+": "+ip+"\n")
	w.awaitLog("client", "s.ready"+domain+": "+ip+"\n")
}

func TestDNSFollowsARecreatedPod(t *testing.T) {
	w := newWorld(t)
	expose(w, "all", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true})
	w.start(w.pod("client", "resolve=s.all"))
	w.start(serverPod(w, "s", "all"))
	before := w.awaitPhase("s", corev1.PodRunning).Status.PodIP
	w.awaitLog("client", "s.all: "+before+"\n")
	w.deletePod("s")
	untilGone(w, w.podAPI(), "s")
	w.start(serverPod(w, "s", "all"))
	after := w.awaitPhase("s", corev1.PodRunning).Status.PodIP
	same(t, "whether the address is new", after != before, true)
	w.awaitLog("client", "s.all: "+after+"\n")
}

func TestServiceLeadsToAReadyPodsTargetPort(t *testing.T) {
	w := newWorld(t)
	expose(w, "web", corev1.ServiceSpec{})
	w.start(serverPod(w, "sick", ""))
	w.start(serverPod(w, "sound", ""))
	w.awaitPhase("sick", corev1.PodRunning)
	w.annotatePod("sound", "signal", "ready")
	w.start(w.pod("client", "get=http://web/1", "get=http://web."+w.ns+"/2", "get=http://web."+w.ns+".svc.cluster.local/3"))
	same(t, "the log", w.awaitLog("client", "/3"), "sound /1\nsound /2\nsound /3\n")
}
