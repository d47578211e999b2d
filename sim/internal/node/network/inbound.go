package network

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/network/packet"
)

// dial connects to an address in the pod. If from is another pod, the connection seems to come from that one's address.
func (d *device) dial(ctx context.Context, from *Endpoint, to netip.AddrPort) (net.Conn, error) {
	socket, err := d.Socket()
	if err != nil {
		return nil, syscall.EHOSTUNREACH
	}
	defer socket.Close()
	if from == nil || from == d.endpoint {
		return connectSocket(ctx, socket, to)
	}
	local, err := bindSocket(socket, d.endpoint.addr)
	if err != nil {
		return nil, err
	}
	port, err := d.reserve()
	if err != nil {
		return nil, err
	}
	gateway := netip.AddrPortFrom(d.endpoint.network.gateway, port)
	closed := d.join(port, packet.Tuple{From: local, To: gateway}, packet.Tuple{From: netip.AddrPortFrom(from.addr, port), To: to}, &flow{}, nil)
	conn, err := connectSocket(ctx, socket, gateway)
	if err != nil {
		closed()
		return nil, err
	}
	return translatedConn{conn.(*net.TCPConn), sync.OnceFunc(closed)}, nil
}

// translatedConn is a connection whose packets a device translates until it is closed.
type translatedConn struct {
	*net.TCPConn
	closed func()
}

func (c translatedConn) Close() error {
	c.closed()
	return c.TCPConn.Close()
}

// The net package cannot connect a socket that it did not create, so these functions make the system calls themselves.

func socketAddress(a netip.AddrPort) syscall.Sockaddr {
	if a.Addr().Is4() {
		return &syscall.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &syscall.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func bindSocket(socket *os.File, addr netip.Addr) (netip.AddrPort, error) {
	if err := syscall.Bind(int(socket.Fd()), socketAddress(netip.AddrPortFrom(addr, 0))); err != nil {
		return netip.AddrPort{}, err
	}
	bound, err := syscall.Getsockname(int(socket.Fd()))
	switch bound := bound.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(addr, uint16(bound.Port)), nil
	case *syscall.SockaddrInet6:
		return netip.AddrPortFrom(addr, uint16(bound.Port)), nil
	}
	return netip.AddrPort{}, err
}

func connectSocket(ctx context.Context, socket *os.File, to netip.AddrPort) (net.Conn, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.SetWriteDeadline(time.Now()) })()
	var outcome error
	if err := raw.Write(func(fd uintptr) bool {
		outcome = syscall.Connect(int(fd), socketAddress(to)) // A repeated call reports how the first one went.
		return !errors.Is(outcome, syscall.EINPROGRESS) && !errors.Is(outcome, syscall.EALREADY) && !errors.Is(outcome, syscall.EINTR)
	}); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if outcome != nil && !errors.Is(outcome, syscall.EISCONN) {
		return nil, outcome
	}
	return net.FileConn(socket)
}

// deliver serves a UDP packet: a DNS query, or one for another pod that has a namespace of its own. Any other is lost.
func (n *Network) deliver(from *device, p packet.Packet, data []byte) {
	if p.To == n.dnsServer {
		if reply, ok := n.answerPacket(from.endpoint, data, maxUDPAnswer); ok {
			from.send(packet.Datagram(p.Reversed(), reply))
		}
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if to := n.endpoints[p.To.Addr()]; to != nil && to.device != nil && !n.link(from.endpoint, to).cut && n.permits(from.endpoint, to, corev1.ProtocolUDP, int(p.To.Port())) {
		to.device.send(p)
	}
}
