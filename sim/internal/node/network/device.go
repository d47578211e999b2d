package network

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/network/packet"
)

const (
	// lingering is how long a connection's packets are still translated once it has been closed.
	lingering = 30 * time.Second
	// handshakeTimeout is how long a pod has to complete a connection that its peer has accepted.
	handshakeTimeout = 10 * time.Second
	firstGatewayPort = 1024
)

// Device is the network of a pod that has a network namespace of its own.
type Device struct {
	// Frames carries the Ethernet frames of the pod's interface, which has the HardwareAddress.
	Frames          io.ReadWriter
	HardwareAddress net.HardwareAddr
	// Listener listens on the pod's address, and Socket returns a new TCP socket. Both are in the pod's namespace.
	Listener net.Listener
	Socket   func() (*os.File, error)
	// Close ends the namespace, and with it Frames and Listener.
	Close func()
}

// device joins a pod's namespace to the simulated network, with no TCP stack of its own. It rewrites the addresses of
// each packet that leaves the pod and sends it straight back in, so that the pod's kernel connects to a socket that the
// simulator holds. From there the bytes take the same way, with the same faults, as those of any other pod.
type device struct {
	Device
	endpoint *Endpoint
	ctx      context.Context

	mu    sync.Mutex
	flows map[packet.Tuple]*flow
	// accepts has a channel for each connection that the Listener is about to accept, by the gateway's port.
	accepts  map[uint16]chan net.Conn
	lastPort uint16
	ports    map[uint16]bool
}

// flow says what becomes of the packets of one direction of a connection.
type flow struct {
	// as is what their addresses are rewritten to. It is zero until the other end has been reached.
	as packet.Tuple
	// opened is the first sequence number of a connection that the pod has made, and otherwise nil.
	opened *uint32
}

// Plug connects a pod's own network namespace. The endpoint closes the device when it is closed itself.
func (e *Endpoint) Plug(given Device) {
	n := e.network
	ctx, cancel := context.WithCancel(n.ctx)
	d := &device{Device: given, endpoint: e, ctx: ctx, flows: map[packet.Tuple]*flow{}, accepts: map[uint16]chan net.Conn{}, ports: map[uint16]bool{}}
	d.Close = func() {
		cancel()
		given.Close()
	}
	n.mu.Lock()
	e.device = d
	n.mu.Unlock()
	n.serving.Go(d.read)
	n.serving.Go(d.accept)
}

// send gives the pod a packet. One that cannot be sent is lost, as on any network.
func (d *device) send(p packet.Packet) { _, _ = d.Frames.Write(p.Frame(d.HardwareAddress)) }

func (d *device) read() {
	frame := make([]byte, packet.MaxFrameBytes)
	for d.ctx.Err() == nil {
		size, err := d.Frames.Read(frame)
		if errors.Is(err, os.ErrClosed) {
			return
		}
		p, ok := packet.Parse(frame[:size])
		if !ok {
			continue
		}
		if data, udp := p.UDP(); udp {
			d.endpoint.network.deliver(d, p, data)
		} else {
			d.translate(p)
		}
	}
}

func (d *device) translate(p packet.Packet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch f := d.flows[p.Tuple]; {
	case p.Opens() && (f == nil || f.opened != nil && *f.opened != p.Sequence()):
		f, p.Segment = &flow{opened: new(p.Sequence())}, bytes.Clone(p.Segment)
		d.flows[p.Tuple] = f
		d.endpoint.network.serving.Go(func() { d.connect(p, f) })
	case f == nil && !p.Resets():
		d.send(p.Reset())
	case f != nil && f.as.To.IsValid():
		p.Tuple = f.as
		d.send(p)
	}
}

// connect serves a connection that the pod makes. Its first packet is held until the other end has accepted, so that
// the pod sees a refusal as one. If that end cannot be reached, the packet is lost, and the pod sends it again.
func (d *device) connect(first packet.Packet, f *flow) {
	n, sent := d.endpoint.network, first.Tuple
	ctx, cancel := context.WithCancel(d.ctx)
	defer cancel()
	serve, err := n.open(ctx, d.endpoint, sent.To.String())
	var port uint16
	if err == nil {
		port, err = d.reserve()
	}
	if err != nil {
		if d.forget(sent, f); errors.Is(err, syscall.ECONNREFUSED) {
			d.send(first.Reset())
		}
		return
	}
	first.Tuple = packet.Tuple{From: netip.AddrPortFrom(n.gateway, port), To: netip.AddrPortFrom(d.endpoint.addr, uint16(d.Listener.Addr().(*net.TCPAddr).Port))}
	accepted := make(chan net.Conn, 1)
	defer d.join(port, sent, first.Tuple, f, accepted)()
	d.send(first)
	select {
	case conn := <-accepted:
		defer conn.Close()
		context.AfterFunc(ctx, func() { conn.Close() })
		serve(conn, conn, cancel)
	case <-time.After(handshakeTimeout):
	case <-ctx.Done():
	}
}

func (d *device) accept() {
	for {
		conn, err := d.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		from := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
		d.mu.Lock()
		select {
		case d.accepts[from.Port()] <- conn:
		default:
			conn.Close()
		}
		d.mu.Unlock()
	}
}

// reserve returns a port of the gateway that no connection is using.
func (d *device) reserve() (uint16, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for range math.MaxUint16 {
		if d.lastPort = max(d.lastPort+1, firstGatewayPort); !d.ports[d.lastPort] {
			d.ports[d.lastPort] = true
			return d.lastPort, nil
		}
	}
	return 0, syscall.EADDRNOTAVAIL
}

// join makes packets that are sent as one tuple arrive as another, and their answers go back the same way. A while
// after closed is called, the rules and the gateway's port are given up.
func (d *device) join(port uint16, sent, arrives packet.Tuple, forth *flow, accepted chan net.Conn) (closed func()) {
	back := &flow{as: sent.Reversed()}
	d.mu.Lock()
	defer d.mu.Unlock()
	forth.as, d.flows[sent], d.flows[arrives.Reversed()], d.accepts[port] = arrives, forth, back, accepted
	return func() {
		time.AfterFunc(lingering, func() {
			d.forget(sent, forth)
			d.forget(arrives.Reversed(), back)
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.accepts, port)
			delete(d.ports, port)
		})
	}
}

func (d *device) forget(t packet.Tuple, f *flow) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.flows[t] == f {
		delete(d.flows, t)
	}
}
