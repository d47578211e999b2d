package streams

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/proxy"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

const portForwardProtocol = "portforward.k8s.io"

// Dial connects to a port of a pod.
type Dial func(ctx context.Context, port int32) (net.Conn, error)

// PortForward forwards the ports of the named pod over SPDY, by itself or tunnelled through a WebSocket.
func PortForward(w http.ResponseWriter, r *http.Request, pod string, dial Dial) {
	var serve http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { forwardPorts(w, r, pod, dial) })
	if wsstream.IsWebSocketRequestWithTunnelingProtocol(r) {
		serve = tunnel(serve)
	}
	serve.ServeHTTP(w, r)
}

// tunnel upgrades a request to a WebSocket, and lets a SPDY handler speak through that.
func tunnel(inner http.Handler) http.Handler {
	return proxy.NewTunnelingHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { inner.ServeHTTP(&rawUpgrade{ResponseWriter: w}, r) }))
}

// rawUpgrade sends the response to an upgrade on the hijacked connection, which is where the tunnel reads it.
type rawUpgrade struct {
	http.ResponseWriter
}

func (u *rawUpgrade) WriteHeader(code int) {
	if code != http.StatusSwitchingProtocols {
		u.ResponseWriter.WriteHeader(code)
	}
}

func (u *rawUpgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, _, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	response := http.Response{StatusCode: http.StatusSwitchingProtocols, ProtoMajor: 1, ProtoMinor: 1, Header: u.Header()}
	var head bytes.Buffer
	if err = response.Write(&head); err == nil {
		_, err = head.WriteTo(conn)
	}
	return conn, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn)), err
}

func forwardPorts(w http.ResponseWriter, r *http.Request, pod string, dial Dial) {
	if _, err := httpstream.Handshake(r, w, []string{portForwardProtocol}); err != nil {
		return // Handshake has already sent the error response.
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var mu sync.Mutex
	reports := map[string]httpstream.Stream{} // A client opens an error stream, then its data stream.
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
		mu.Lock()
		defer mu.Unlock()
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			reports[id] = stream
			return nil
		}
		report, ok := reports[id]
		if !ok {
			return fmt.Errorf("request %q has no error stream", id)
		}
		delete(reports, id)
		go func() {
			<-accepted
			defer report.Close()
			defer stream.Close()
			if err := forward(ctx, dial, stream); err != nil {
				fmt.Fprintf(report, "error forwarding port %s to pod %s: %v", stream.Headers().Get(corev1.PortHeader), pod, err)
			}
		}()
		return nil
	})
	if conn == nil {
		return // The upgrader has already sent the error response.
	}
	defer conn.Close()
	select {
	case <-conn.CloseChan():
	case <-ctx.Done():
	}
}

// forward copies data between a port-forward stream and the pod port that the stream names, until the pod closes its
// side.
func forward(ctx context.Context, dial Dial, stream httpstream.Stream) error {
	port, err := strconv.ParseUint(stream.Headers().Get(corev1.PortHeader), 10, 16)
	if err != nil {
		return err
	}
	conn, err := dial(ctx, int32(port))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	go func() {
		_, err := io.Copy(conn, stream)
		if half, ok := conn.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			conn.Close()
		}
	}()
	// Once connected, a broken connection is not reported, since a report would end the client's whole port forwarding.
	_, _ = io.Copy(stream, conn)
	return nil
}
