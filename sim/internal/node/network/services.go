package network

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The functions of this file are called with the network's lock held.

// published returns the pods that are a Service's endpoints, sorted by IP address.
func (n *Network) published(service *corev1.Service) []*Endpoint {
	if len(service.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	var found []*Endpoint
	for _, e := range n.endpoints {
		serving := e.ready && e.pod.DeletionTimestamp == nil
		if e.pod.Namespace == service.Namespace && selector.Matches(labels.Set(e.pod.Labels)) &&
			(serving || service.Spec.PublishNotReadyAddresses) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *Endpoint) int { return a.addr.Compare(b.addr) })
	return found
}

func (n *Network) serviceAt(addr netip.Addr) *corev1.Service {
	services, _ := n.services.List(labels.Everything()) // Listing a cache cannot fail.
	for _, service := range services {
		if ip, err := netip.ParseAddr(service.Spec.ClusterIP); err == nil && ip == addr {
			return service
		}
	}
	return nil
}

// backends returns the route to one of a Service's pods, chosen at random as kube-proxy does, or none if it has no pod.
func (n *Network) backends(service *corev1.Service, port int) []route {
	var routes []route
	for _, p := range service.Spec.Ports {
		if int(p.Port) != port || p.Protocol == corev1.ProtocolUDP {
			continue
		}
		for _, e := range n.published(service) {
			if target, ok := PortNumber(e.pod, p.TargetPort); ok {
				routes = append(routes, route{e, target})
			}
		}
	}
	if len(routes) == 0 {
		return nil
	}
	return []route{routes[rand.IntN(len(routes))]}
}

// PortNumber resolves a port of a pod that is given by name or by number.
func PortNumber(pod *corev1.Pod, port intstr.IntOrString) (int, bool) {
	if port.Type == intstr.Int {
		return port.IntValue(), true
	}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, p := range c.Ports {
			if p.Name == port.StrVal {
				return int(p.ContainerPort), true
			}
		}
	}
	return 0, false
}
