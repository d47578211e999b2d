package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestANodePortIsAllocatedKeptAndFreed(t *testing.T) {
	services := newWorld(t).kind("v1 Service")
	const bare = `{metadata: {name: s}, spec: {type: NodePort, ports: [{port: 80}]}}`
	ports := at(services.create(bare).must(t), "spec.ports")
	require.Regexp(t, `"nodePort":3[0-2]\d{3}`, ports)
	same(t, "the ports after an update that leaves it out", at(services.update(services.parse(bare)).must(t), "spec.ports"), ports)
	require.NotContains(t, at(services.patch("s", `{"spec":{"type":"ClusterIP"}}`).must(t), "spec"), "odePort")
}

func TestANodePortIsInRangeAndNotTaken(t *testing.T) {
	services := newWorld(t).kind("v1 Service")
	taken := at(services.create(`{metadata: {name: s}, spec: {type: NodePort, ports: [{port: 80}]}}`).must(t), "spec.ports")
	for _, ports := range []string{taken, `[{port: 80, nodePort: 8080}]`} {
		services.create(`{metadata: {name: other}, spec: {type: NodePort, ports: `+ports+`}}`).names(t, "spec.ports[0].nodePort")
	}
}

func TestALocalLoadBalancerGetsAHealthCheckPort(t *testing.T) {
	service := newWorld(t).kind("v1 Service").create(`{metadata: {name: s}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}`).must(t)
	require.Regexp(t, `^3[0-2]\d{3}$`, at(service, "spec.healthCheckNodePort"))
	same(t, "the status", at(service, "status"), `{"loadBalancer":{}}`)
}

func TestTheAPIServerHasAServiceWithEndpoints(t *testing.T) {
	w := newWorld(t)
	service := got(w.client.CoreV1().Services("default").Get(w.ctx, "kubernetes", metav1.GetOptions{})).must(t)
	same(t, "the port", []any{service.Spec.Ports[0].Name, service.Spec.Ports[0].Port}, []any{"https", int32(443)})
	slice := got(w.client.DiscoveryV1().EndpointSlices("default").Get(w.ctx, "kubernetes", metav1.GetOptions{})).must(t)
	same(t, "endpoints and their port", []any{len(slice.Endpoints), *slice.Ports[0].Port}, []any{1, int32(6443)})
}

// awaitEndpoints waits until a Service's Endpoints have so many ready and unready addresses.
func awaitEndpoints(w *world, name string, ready, unready int) corev1.EndpointSubset {
	w.t.Helper()
	return until(w, w.client.CoreV1().Endpoints(w.ns), name, fmt.Sprintf("has %d ready and %d other addresses", ready, unready), func(e *corev1.Endpoints) bool {
		return len(e.Subsets) == 1 && len(e.Subsets[0].Addresses) == ready && len(e.Subsets[0].NotReadyAddresses) == unready
	}).Subsets[0]
}

// awaitSlice waits until a Service has one EndpointSlice, and that satisfies a condition.
func awaitSlice(w *world, service string, holds func(discoveryv1.EndpointSlice) bool) (slice discoveryv1.EndpointSlice) {
	w.t.Helper()
	w.eventually("the slice of "+service+" is as expected", func() error {
		list, err := w.client.DiscoveryV1().EndpointSlices(w.ns).List(w.ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service})
		if err != nil || len(list.Items) != 1 || !holds(list.Items[0]) {
			return fmt.Errorf("the slices are %v (%w)", list, err)
		}
		slice = list.Items[0]
		return nil
	})
	return slice
}

func TestEndpointsFollowAPodsReadiness(t *testing.T) {
	w := newWorld(t)
	expose(w, "web", corev1.ServiceSpec{})
	w.start(serverPod(w, "s", "web"))
	awaitEndpoints(w, "web", 0, 1)
	w.annotatePod("s", "signal", "ready")
	subset := awaitEndpoints(w, "web", 1, 0)
	address := subset.Addresses[0]
	same(t, "address, host name, pod and port", []any{address.IP, address.Hostname, address.TargetRef.Name, subset.Ports[0].Port},
		[]any{w.awaitReady("s").Status.PodIP, "s", "s", int32(8080)})
}

func TestEndpointsPublishUnreadyPodsOnRequest(t *testing.T) {
	w := newWorld(t)
	expose(w, "all", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true})
	w.start(serverPod(w, "s", ""))
	awaitEndpoints(w, "all", 1, 0)
	conditions := awaitSlice(w, "all", func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) == 1 }).Endpoints[0].Conditions
	same(t, "ready and serving", []bool{*conditions.Ready, *conditions.Serving}, []bool{true, false})
}

func TestAServiceWithNoPodHasAnEmptySliceThatGoesWithIt(t *testing.T) {
	w := newWorld(t)
	expose(w, "web", corev1.ServiceSpec{})
	slice := awaitSlice(w, "web", func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) == 0 })
	same(t, "its manager and owner", []string{slice.Labels[discoveryv1.LabelManagedBy], slice.OwnerReferences[0].Kind}, []string{"endpointslice-controller.k8s.io", "Service"})
	until(w, w.client.CoreV1().Endpoints(w.ns), "web", "is empty", func(e *corev1.Endpoints) bool { return len(e.Subsets) == 0 })
	require.NoError(t, w.kind("v1 Service").delete("web"))
	untilGone(w, w.client.DiscoveryV1().EndpointSlices(w.ns), slice.Name)
	untilGone(w, w.client.CoreV1().Endpoints(w.ns), "web")
}

func TestASliceMarksATerminatingPod(t *testing.T) {
	w := newWorld(t)
	expose(w, "web", corev1.ServiceSpec{})
	pod := w.pod("s", "serve=:8080", "ignore-term", "say=stubborn")
	pod.Labels, pod.Spec.TerminationGracePeriodSeconds = map[string]string{"app": "server"}, new(int64(3600))
	w.start(pod)
	w.awaitLog("s", "stubborn")
	awaitEndpoints(w, "web", 1, 0)
	w.deletePod("s")
	slice := awaitSlice(w, "web", func(s discoveryv1.EndpointSlice) bool {
		return len(s.Endpoints) == 1 && *s.Endpoints[0].Conditions.Terminating
	})
	same(t, "whether it is ready", *slice.Endpoints[0].Conditions.Ready, false)
	require.NoError(t, w.podAPI().Delete(w.ctx, "s", *metav1.NewDeleteOptions(0)))
}

func TestEndpointsWrittenByHandAreMirroredAndRouted(t *testing.T) {
	w := newWorld(t)
	w.start(w.pod("s", "serve=:8080"))
	ip := w.awaitReady("s").Status.PodIP
	w.kind("v1 Service").create(`{metadata: {name: web}, spec: {ports: [{port: 80}]}}`).must(t)
	coreObjects(w, "endpoints", "Endpoints").create(`{metadata: {name: web}, subsets: [{addresses: [{ip: "` + ip + `"}], ports: [{port: 8080}]}]}`).must(t)
	slice := awaitSlice(w, "web", func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) == 1 })
	same(t, "its manager", slice.Labels[discoveryv1.LabelManagedBy], "endpointslicemirroring-controller.k8s.io")
	w.start(w.pod("client", "get=http://web/1"))
	w.awaitLog("client", "s /1\n")
}

func TestAPodIsToldOfItsNamespacesServicesUnlessItDeclines(t *testing.T) {
	w := newWorld(t)
	ip := strings.Trim(at(w.kind("v1 Service").create(`{metadata: {name: my-db}, spec: {ports: [{name: sql, port: 5432}]}}`).must(t), "spec.clusterIP"), `"`)
	steps := []string{"env=MY_DB_PORT", "env=MY_DB_SERVICE_PORT_SQL", "env=KUBERNETES_SERVICE_PORT", "say=end"}
	declining := w.pod("declining", steps...)
	declining.Spec.EnableServiceLinks = new(false)
	w.start(declining)
	same(t, "the log of one that declines", w.awaitLog("declining", "end"), "MY_DB_PORT=\nMY_DB_SERVICE_PORT_SQL=\nKUBERNETES_SERVICE_PORT=443\nend\n")
	w.start(w.pod("told", steps...))
	same(t, "the log", w.awaitLog("told", "end"), "MY_DB_PORT=tcp://"+ip+":5432\nMY_DB_SERVICE_PORT_SQL=5432\nKUBERNETES_SERVICE_PORT=443\nend\n")
}

func TestAHeadlessServiceHasAnSRVRecordForEachPod(t *testing.T) {
	w := newWorld(t)
	w.kind("v1 Service").create(`{metadata: {name: all}, spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: server}, ports: [{name: web, port: 8080}]}}`).must(t)
	w.start(serverPod(w, "s", "all"))
	domain := "all." + w.ns + ".svc.cluster.local."
	w.start(w.pod("client", "srv=_web._tcp."+domain))
	w.awaitLog("client", "s."+domain+":8080\n")
}
