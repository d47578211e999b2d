package network

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"syscall"

	corev1 "k8s.io/api/core/v1"
)

// Endpoint is a pod's network interface: its address, its ports and whether it is ready.
type Endpoint struct {
	network *Network
	addr    netip.Addr
	token   string

	// The network's lock guards the fields below.
	pod       *corev1.Pod
	ready     bool
	down      bool
	listening chan struct{}
	// starting counts, by loopback address, the programs that have bound a port or are about to, and do not serve it yet.
	starting map[string]int
	// device is set if the pod has a network namespace of its own.
	device *device
	// ports is nil once the endpoint is closed.
	ports map[int]*port
}

// Join adds a pod to the network and allocates its IP address.
func (n *Network) Join(pod *corev1.Pod) (*Endpoint, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	addr, err := n.allocate()
	if err != nil {
		return nil, err
	}
	e := &Endpoint{network: n, addr: addr, token: rand.Text(), pod: pod, ports: map[int]*port{}, starting: map[string]int{}, listening: make(chan struct{})}
	n.endpoints[addr], n.tokens[e.token] = e, e
	return e, nil
}

// IP is the pod's address.
func (e *Endpoint) IP() string { return e.addr.String() }

// Prefix is the pod's address, within the range of all the cluster's addresses.
func (e *Endpoint) Prefix() netip.Prefix {
	return netip.PrefixFrom(e.addr, e.network.ranges.All.Bits())
}

// DNS returns the cluster's domain, and the address of the name server that a pod with a [Device] asks.
func (e *Endpoint) DNS() (domain string, server netip.Addr) {
	return e.network.domain, e.network.dnsServer.Addr()
}

// Token identifies the pod to the proxy.
func (e *Endpoint) Token() string { return e.token }

// Update records the pod's labels and readiness. The kubelet calls it before
// it writes the status, so that whoever sees a ready pod can reach it.
func (e *Endpoint) Update(pod *corev1.Pod, ready bool) {
	e.network.mu.Lock()
	defer e.network.mu.Unlock()
	e.pod, e.ready = pod, ready
}

// PowerOff makes the pod unready and unreachable. It keeps its address.
func (e *Endpoint) PowerOff() {
	e.network.mu.Lock()
	defer e.network.mu.Unlock()
	e.down, e.ready = true, false
}

// Close gives up the pod's address and ports.
func (e *Endpoint) Close() {
	e.network.mu.Lock()
	if d := e.device; d != nil {
		defer d.Close()
	}
	defer e.network.mu.Unlock()
	delete(e.network.endpoints, e.addr)
	delete(e.network.tokens, e.token)
	for _, p := range e.ports {
		p.release()
	}
	e.ports, e.device = nil, nil
}

// ListenAddress returns the loopback address that stands for a port of the
// pod. It is reserved on first use, for the life of the endpoint.
func (e *Endpoint) ListenAddress(number int) (string, error) {
	e.network.mu.Lock()
	defer e.network.mu.Unlock()
	if e.ports == nil {
		return "", errors.New("the pod has left the network")
	}
	if e.ports[number] == nil {
		p, err := reservePort()
		if err != nil {
			return "", err
		}
		e.ports[number] = p
	}
	return e.ports[number].address, nil
}

// Listening returns a channel that is closed when a program of the pod next
// reports that it has begun to serve.
func (e *Endpoint) Listening() <-chan struct{} {
	e.network.mu.Lock()
	defer e.network.mu.Unlock()
	return e.listening
}

// Dial connects to a port of the pod.
func (e *Endpoint) Dial(ctx context.Context, number int) (net.Conn, error) {
	return e.dial(ctx, nil, netip.AddrPortFrom(e.addr, uint16(number)))
}

// DialLoopback connects to a port on the pod's own loopback.
func (e *Endpoint) DialLoopback(ctx context.Context, number int) (net.Conn, error) {
	loopback := netip.IPv6Loopback()
	if e.addr.Is4() {
		loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return e.dial(ctx, nil, netip.AddrPortFrom(loopback, uint16(number)))
}

func (e *Endpoint) dial(ctx context.Context, from *Endpoint, to netip.AddrPort) (net.Conn, error) {
	e.network.mu.Lock()
	p, d, down := e.ports[int(to.Port())], e.device, e.down
	starting := p != nil && e.starting[p.address] > 0
	e.network.mu.Unlock()
	switch {
	case down:
		return nil, syscall.EHOSTUNREACH
	case p == nil && d != nil:
		return d.dial(ctx, from, to)
	case p == nil || starting:
		return nil, syscall.ECONNREFUSED
	}
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp4", p.address)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, syscall.ECONNREFUSED // Omit the loopback address, which means nothing to the caller.
	}
	return conn, err
}

// refuse makes the port with this loopback address refuse connections until the returned function is called. etcd binds
// its ports well before it serves, and a peer that connects in between stalls for a second, which no etcd setting can shorten.
func (e *Endpoint) refuse(address string) (serve func()) {
	e.network.mu.Lock()
	defer e.network.mu.Unlock()
	e.starting[address]++
	return func() {
		e.network.mu.Lock()
		defer e.network.mu.Unlock()
		e.starting[address]--
		close(e.listening)
		e.listening = make(chan struct{})
	}
}
