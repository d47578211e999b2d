package sim

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// DialContext connects over TCP to the address or the cluster DNS name of a pod or a Service, using the pod's or
// Service's own port number. CutLink and DelayLink do not affect it. An address outside the simulator is unreachable.
func (c *Cluster) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
	}
	return c.nodes.network.Dial(ctx, address)
}

// HideDNS keeps a pod's DNS names from resolving. Like every network fault it applies to a pod's name, so it may be
// injected before the pod exists, and it also applies to a pod that replaces it.
func (c *Cluster) HideDNS(namespace, pod string) (restore func()) {
	return c.nodes.network.HideDNS(types.NamespacedName{Namespace: namespace, Name: pod})
}

// StaleDNS freezes a pod's DNS records at its current IP address, so that a pod that replaces it cannot be reached by
// DNS name. If it has no address, its DNS names do not resolve.
func (c *Cluster) StaleDNS(namespace, pod string) (restore func()) {
	return c.nodes.network.StaleDNS(types.NamespacedName{Namespace: namespace, Name: pod})
}

// HoldStart simulates a slow start: until release is called, the etcd of package sim/etcd does not begin to listen in
// this pod.
func (c *Cluster) HoldStart(namespace, pod string) (release func()) {
	return c.nodes.network.HoldStart(types.NamespacedName{Namespace: namespace, Name: pod})
}

// CutLink stalls the connections between two pods of a namespace, and refuses
// new ones. An empty peer stands for every other pod.
func (c *Cluster) CutLink(namespace, pod, peer string) (heal func()) {
	return c.nodes.network.Cut(types.NamespacedName{Namespace: namespace, Name: pod}, types.NamespacedName{Namespace: namespace, Name: peer})
}

// DelayLink holds back the data between two pods by d, which is not divided by [Options.Speed], in each direction. An
// empty peer stands for every other pod.
func (c *Cluster) DelayLink(namespace, pod, peer string, d time.Duration) (heal func()) {
	return c.nodes.network.Delay(types.NamespacedName{Namespace: namespace, Name: pod}, types.NamespacedName{Namespace: namespace, Name: peer}, d)
}

// storedObjects gives the network what it needs straight from the store, so that a write applies as soon as it returns.
type storedObjects struct{ store *store.Store }

func (o storedObjects) Service(namespace, name string) *corev1.Service {
	service, _ := store.Find[*corev1.Service](o.store, corev1.Resource("services"), namespace, name)
	return service
}

func (o storedObjects) Services(namespace string) []*corev1.Service {
	return store.All[*corev1.Service](o.store, corev1.Resource("services"), namespace)
}

func (o storedObjects) EndpointSlices(service *corev1.Service) []*discoveryv1.EndpointSlice {
	all := store.All[*discoveryv1.EndpointSlice](o.store, discoveryv1.Resource("endpointslices"), service.Namespace)
	return slices.DeleteFunc(all, func(s *discoveryv1.EndpointSlice) bool { return s.Labels[discoveryv1.LabelServiceName] != service.Name })
}

func (o storedObjects) Policies(namespace string) []*networkingv1.NetworkPolicy {
	return store.All[*networkingv1.NetworkPolicy](o.store, networkingv1.Resource("networkpolicies"), namespace)
}

func (o storedObjects) NamespaceLabels(name string) map[string]string {
	if namespace := o.store.Get(corev1.Resource("namespaces"), store.Key{Name: name}); namespace != nil {
		return namespace.GetLabels()
	}
	return nil
}
