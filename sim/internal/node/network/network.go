// Package network connects pods. A pod's IP address is not real: each of its ports stands for a port on the host's
// loopback, and containers reach each other through a proxy that knows both ends of each connection.
//
// A pod that has a network namespace of its own has its real address and ports there, and a device takes the place of
// the proxy.
//
// It models NetworkPolicies, stale or missing DNS records, slow starts, and cut or delayed links.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Ranges are the addresses of a cluster.
type Ranges struct {
	// All contains the other two.
	All, Pods, Services netip.Prefix
}

// RangesOf returns the ranges of one address family. They are reserved for benchmarks and documentation, so a program
// that dials such an address on the host reaches nobody.
func RangesOf(ipv6 bool) Ranges {
	parse := netip.MustParsePrefix
	if ipv6 {
		return Ranges{parse("2001:db8::/32"), parse("2001:db8:1::/112"), parse("2001:db8:2::/112")}
	}
	return Ranges{parse("198.18.0.0/15"), parse("198.18.0.0/16"), parse("198.19.0.0/16")}
}

// fixed returns one of the first addresses of the Service range, which no Service is given.
func (r Ranges) fixed(n int) netip.Addr {
	addr := r.Services.Addr()
	for range n {
		addr = addr.Next()
	}
	return addr
}

// APIService is the cluster IP of the API server's Service.
func (r Ranges) APIService() netip.Addr { return r.fixed(1) }

// APIEndpoint is where that Service leads.
func (r Ranges) APIEndpoint() netip.AddrPort { return netip.AddrPortFrom(r.fixed(2), 6443) }

// Objects gives the network the API objects that shape it, with no lag. They must not be modified.
type Objects interface {
	// Service returns nil if there is none.
	Service(namespace, name string) *corev1.Service
	// Services lists those of all namespaces if namespace is empty.
	Services(namespace string) []*corev1.Service
	EndpointSlices(service *corev1.Service) []*discoveryv1.EndpointSlice
	Policies(namespace string) []*networkingv1.NetworkPolicy
	NamespaceLabels(name string) map[string]string
}

// Config describes a network.
type Config struct {
	Domain  string
	Ranges  Ranges
	Objects Objects
	// APIServer is the host's address behind Ranges.APIEndpoint.
	APIServer string
}

// Network is the pod network of one simulator.
type Network struct {
	domain    string
	ranges    Ranges
	objects   Objects
	apiServer string
	// gateway is the address that a pod's device talks from.
	gateway   netip.Addr
	dnsServer netip.AddrPort
	listener  net.Listener
	// ctx ends when the network is closed.
	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup

	mu        sync.Mutex
	last      netip.Addr
	nodes     int
	endpoints map[netip.Addr]*Endpoint
	tokens    map[string]*Endpoint
	faults    map[*fault]struct{}
	// healed is closed and replaced whenever a fault ends, to wake what the fault has blocked.
	healed chan struct{}
}

// Start starts a network and its proxy.
func Start(c Config) (*Network, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the pods' proxy: %w", err)
	}
	n := &Network{
		domain: c.Domain, ranges: c.Ranges, objects: c.Objects, apiServer: c.APIServer, listener: listener,
		gateway: c.Ranges.fixed(3), dnsServer: netip.AddrPortFrom(c.Ranges.fixed(10), 53),
		endpoints: map[netip.Addr]*Endpoint{}, tokens: map[string]*Endpoint{},
		faults: map[*fault]struct{}{}, healed: make(chan struct{}),
	}
	n.last = n.ranges.Pods.Addr()
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.serving.Go(n.accept)
	return n, nil
}

// Close ends the proxy and every connection through it.
func (n *Network) Close() {
	n.cancel()
	n.listener.Close()
	n.serving.Wait()
}

// ProxyAddress returns the host address at which containers connect to the proxy.
func (n *Network) ProxyAddress() string { return n.listener.Addr().String() }

// NodeAddress allocates an address for a node. It must be called for every node before any pod joins.
func (n *Network) NodeAddress() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.nodes++
	n.last = n.last.Next()
	return n.last.String()
}

// allocate returns a free pod address. It takes them in rotation, so that a recreated pod gets a new one.
func (n *Network) allocate() (netip.Addr, error) {
	for range 1 << 16 {
		if n.last = n.last.Next(); !n.ranges.Pods.Contains(n.last) {
			n.last = n.ranges.Pods.Addr()
			for range n.nodes + 1 {
				n.last = n.last.Next()
			}
		}
		if n.endpoints[n.last] == nil {
			return n.last, nil
		}
	}
	return netip.Addr{}, errors.New("no pod address is free")
}

// Dial connects from outside any pod to the address of a pod or a Service, or to a DNS name of either.
func (n *Network) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, _, err := n.dial(ctx, nil, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: name(address), Err: err}
	}
	return conn, nil
}

// dial tries each pod that address resolves to, and returns the connection and the pod that accepted it. That is nil
// for the API server.
func (n *Network) dial(ctx context.Context, from *Endpoint, address string) (net.Conn, *Endpoint, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, nil, &net.AddrError{Err: "invalid port", Addr: address}
	}
	routes, err := n.route(from, host, int(port))
	for _, r := range routes {
		var conn net.Conn
		if r.to == nil {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp4", n.apiServer)
		} else {
			conn, err = r.to.dial(ctx, from, netip.AddrPortFrom(r.to.addr, uint16(r.port)))
		}
		if err == nil {
			return conn, r.to, nil
		}
	}
	return nil, nil, err
}

// route leads to a port of a pod, or to the API server if to is nil.
type route struct {
	to   *Endpoint
	port int
}

func (n *Network) route(from *Endpoint, host string, port int) ([]route, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	addrs := n.resolve(from, host)
	if len(addrs) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	var routes []route
	cause := syscall.EHOSTUNREACH
	for _, addr := range addrs {
		found := n.routeTo(addr, port)
		if len(found) == 0 {
			if service := n.serviceAt(addr); service != nil {
				if found = n.backends(service, port); len(found) == 0 {
					cause = syscall.ECONNREFUSED
				}
			}
		}
		for _, r := range found {
			if n.isOpen(from, r) {
				routes = append(routes, r)
			}
		}
	}
	if len(routes) == 0 {
		return nil, cause
	}
	return routes, nil
}

// routeTo returns the route to the pod or the API server that has an address, if any does.
func (n *Network) routeTo(addr netip.Addr, port int) []route {
	if to := n.endpoints[addr]; to != nil || netip.AddrPortFrom(addr, uint16(port)) == n.ranges.APIEndpoint() {
		return []route{{to, port}}
	}
	return nil
}

// isOpen reports whether neither a fault nor a NetworkPolicy blocks a route.
func (n *Network) isOpen(from *Endpoint, r route) bool {
	if r.to == nil {
		return from == nil || n.allows(from.pod, networkingv1.PolicyTypeEgress, peer{addr: n.ranges.APIEndpoint().Addr()}, target{protocol: corev1.ProtocolTCP, port: r.port})
	}
	return !n.link(from, r.to).cut && n.permits(from, r.to, corev1.ProtocolTCP, r.port)
}

func key(e *Endpoint) types.NamespacedName {
	return types.NamespacedName{Namespace: e.pod.Namespace, Name: e.pod.Name}
}

// name is a net.Addr that lets a dial error show the simulated address instead of the host's.
type name string

func (name) Network() string  { return "tcp" }
func (n name) String() string { return string(n) }
