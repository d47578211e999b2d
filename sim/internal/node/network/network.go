// Package network connects pods. A pod's IP address is not real: each of its ports stands for a port on the host's
// loopback, and containers reach each other through a proxy that knows both ends of each connection.
//
// It models stale or missing DNS records, slow starts, and cut or delayed links.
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

	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// Pod addresses come from ranges that are reserved for tests and documentation.
var (
	podRangeV4 = netip.MustParsePrefix("198.18.0.0/16")
	podRangeV6 = netip.MustParsePrefix("2001:db8:1::/112")
)

// Network is the pod network of one simulator.
type Network struct {
	domain   string
	pool     netip.Prefix
	services corelisters.ServiceLister
	listener net.Listener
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
func Start(domain string, ipv6 bool, services corelisters.ServiceLister) (*Network, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the pods' proxy: %w", err)
	}
	n := &Network{
		domain: domain, pool: podRangeV4, services: services, listener: listener,
		endpoints: map[netip.Addr]*Endpoint{}, tokens: map[string]*Endpoint{},
		faults: map[*fault]struct{}{}, healed: make(chan struct{}),
	}
	if ipv6 {
		n.pool = podRangeV6
	}
	n.last = n.pool.Addr()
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
		if n.last = n.last.Next(); !n.pool.Contains(n.last) {
			n.last = n.pool.Addr()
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

// dial tries each pod that address resolves to, and returns the connection and the pod that accepted it.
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
		if conn, err = r.to.Dial(ctx, r.port); err == nil {
			return conn, r.to, nil
		}
	}
	return nil, nil, err
}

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
		var found []route
		if to := n.endpoints[addr]; to != nil {
			found = []route{{to, port}}
		} else if service := n.serviceAt(addr); service != nil {
			if found = n.backends(service, port); len(found) == 0 {
				cause = syscall.ECONNREFUSED
			}
		}
		for _, r := range found {
			if !n.link(from, r.to).cut {
				routes = append(routes, r)
			}
		}
	}
	if len(routes) == 0 {
		return nil, cause
	}
	return routes, nil
}

func key(e *Endpoint) types.NamespacedName {
	return types.NamespacedName{Namespace: e.pod.Namespace, Name: e.pod.Name}
}

// name is a net.Addr that lets a dial error show the simulated address instead of the host's.
type name string

func (name) Network() string  { return "tcp" }
func (n name) String() string { return string(n) }
