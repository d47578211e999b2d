package network

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"syscall"
)

// This range of host ports lies below every system's default ephemeral ports, so that no outgoing connection takes a
// port while its container is restarting. It is also below Kubernetes' node ports.
const (
	firstPort = 20000
	portCount = 10000
)

// Ports are taken in rotation from a random start, so that a freed one is not reused soon.
var (
	portOffset = rand.Uint32N(portCount)
	portTurn   atomic.Uint32
)

// port is a loopback TCP port that this simulator has reserved. It holds the UDP port of the same number as a lock
// against simulators in other processes, and the operating system releases that lock however this process ends.
type port struct {
	address string
	lock    *net.UDPConn
}

func reservePort() (*port, error) {
	var err error
	for range portCount {
		number := firstPort + int((portOffset+portTurn.Add(1))%portCount)
		var lock *net.UDPConn
		if lock, err = net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: number}); err != nil {
			continue
		}
		if err = bindable(number); err == nil {
			return &port{address: lock.LocalAddr().String(), lock: lock}, nil
		}
		lock.Close()
	}
	return nil, fmt.Errorf("no loopback port from %d to %d is free: %w", firstPort, firstPort+portCount-1, err)
}

func (p *port) release() { p.lock.Close() }

// bindable checks that a TCP port is free. It binds without listening, so that a child which is forked meanwhile cannot
// inherit a listener on the port.
func bindable(number int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: number, Addr: [4]byte{127, 0, 0, 1}})
}
