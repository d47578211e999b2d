package network

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network/handshake"
)

const (
	chunkSize = 16 << 10
	// delayedChunks bounds what one direction of a delayed link has in flight.
	delayedChunks = 256
	// acceptPause is the wait after a failed accept, such as one for lack of file descriptors.
	acceptPause = 50 * time.Millisecond
)

func (n *Network) accept() {
	for {
		conn, err := n.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		n.serving.Go(func() { n.serve(conn) })
	}
}

// client is a container's connection to the proxy, with any bytes that were buffered during the handshake.
type client struct {
	io.Reader
	io.Writer
}

func (n *Network) serve(conn net.Conn) {
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	r := bufio.NewReaderSize(conn, 512)
	req, err := handshake.Read(r, conn)
	if err != nil {
		return
	}
	n.mu.Lock()
	from := n.tokens[req.Token]
	n.mu.Unlock()
	host, port, _ := net.SplitHostPort(req.Address)
	switch {
	case from == nil:
		req.Answer(errors.New("the proxy serves only the cluster's pods"))
	case host == containerenv.StartingHost:
		n.serveStarting(ctx, from, req, port, r)
	case host == containerenv.PortHost:
		servePort(from, req, port, conn)
	default:
		serve, err := n.open(ctx, from, req.Address)
		if req.Answer(err); err == nil {
			serve(r, conn, cancel)
		}
	}
}

// open reaches the address that a pod has dialled, and keeps that connection until ctx ends. serve then carries the
// pod's side of it, which is read from r and written to conn, and calls abort if it breaks.
func (n *Network) open(ctx context.Context, from *Endpoint, address string) (serve func(r io.Reader, conn net.Conn, abort func()), err error) {
	if address == containerenv.DNSAddress || address == n.dnsServer.String() {
		return func(r io.Reader, conn net.Conn, _ func()) { n.serveDNS(from, client{r, conn}) }, nil
	}
	target, to, err := n.dial(ctx, from, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { target.Close() })
	return func(r io.Reader, conn net.Conn, abort func()) {
		var back sync.WaitGroup
		back.Go(func() { n.pump(ctx, abort, from, to, target, conn) })
		n.pump(ctx, abort, from, to, r, target)
		back.Wait()
	}, nil
}

func servePort(from *Endpoint, req handshake.Request, port string, w io.Writer) {
	var address string
	number, err := strconv.ParseUint(port, 10, 16)
	if err == nil {
		address, err = from.ListenAddress(int(number))
	}
	req.Answer(err)
	_, _ = io.WriteString(w, address) // This fails only if the container has disconnected.
}

// serveStarting serves containerenv.StartingHost. The port refuses connections until its program closes this
// connection, or dies.
func (n *Network) serveStarting(ctx context.Context, from *Endpoint, req handshake.Request, port string, r io.Reader) {
	defer from.refuse(net.JoinHostPort("127.0.0.1", port))()
	ctx, hungUp := context.WithCancel(ctx)
	n.serving.Go(func() {
		defer hungUp()
		_, _ = io.Copy(io.Discard, r)
	})
	if n.await(ctx, func() bool { return n.has(blockedStart, key(from)) }) {
		req.Answer(nil)
	}
	<-ctx.Done()
}

// pump copies one direction of a connection between pods a and b, applying any cut or delay injected between them. It
// forwards EOF, and aborts both directions on an error.
func (n *Network) pump(ctx context.Context, abort func(), a, b *Endpoint, src io.Reader, dst net.Conn) {
	var line *delayLine
	buf := make([]byte, chunkSize)
	for {
		size, err := src.Read(buf)
		var state linkState
		if !n.await(ctx, func() bool { state = n.link(a, b); return state.cut }) {
			err = ctx.Err()
		} else if size > 0 {
			if line == nil && state.delay > 0 {
				line = newDelayLine(ctx, abort, dst)
			}
			if line != nil {
				line.chunks <- chunk{bytes.Clone(buf[:size]), time.Now().Add(state.delay)}
			} else if _, failed := dst.Write(buf[:size]); failed != nil {
				err = failed
			}
		}
		if err != nil {
			line.drain()
			if !errors.Is(err, io.EOF) || dst.(interface{ CloseWrite() error }).CloseWrite() != nil {
				abort()
			}
			return
		}
	}
}

type chunk struct {
	data []byte
	due  time.Time
}

// delayLine writes each chunk when it is due, so a delay does not limit throughput.
type delayLine struct {
	chunks chan chunk
	writer sync.WaitGroup
}

func newDelayLine(ctx context.Context, abort func(), dst io.Writer) *delayLine {
	l := &delayLine{chunks: make(chan chunk, delayedChunks)}
	l.writer.Go(func() {
		for c := range l.chunks {
			select {
			case <-time.After(time.Until(c.due)):
				if _, err := dst.Write(c.data); err != nil {
					abort()
				}
			case <-ctx.Done():
			}
		}
	})
	return l
}

func (l *delayLine) drain() {
	if l != nil {
		close(l.chunks)
		l.writer.Wait()
	}
}
