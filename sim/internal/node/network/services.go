package network

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/podport"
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

// listed returns the ready endpoints of one port of a Service that has no selector, from its EndpointSlices.
func (n *Network) listed(service *corev1.Service, portName string) (found []netip.AddrPort) {
	if len(service.Spec.Selector) > 0 {
		return nil
	}
	for _, slice := range n.objects.EndpointSlices(service) {
		for _, port := range slice.Ports {
			for _, e := range slice.Endpoints {
				if addr, err := netip.ParseAddr(e.Addresses[0]); err == nil && *port.Name == portName && port.Port != nil && ptr.Deref(e.Conditions.Ready, true) {
					found = append(found, netip.AddrPortFrom(addr, uint16(*port.Port)))
				}
			}
		}
	}
	return found
}

func (n *Network) serviceAt(addr netip.Addr) *corev1.Service {
	for _, service := range n.objects.Services("") {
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
		for _, to := range n.listed(service, p.Name) {
			routes = append(routes, n.routeTo(to.Addr(), int(to.Port()))...)
		}
		for _, e := range n.published(service) {
			if target, ok := podport.Number(e.pod, p.TargetPort); ok {
				routes = append(routes, route{e, target})
			}
		}
	}
	if len(routes) == 0 {
		return nil
	}
	return []route{routes[rand.IntN(len(routes))]}
}
