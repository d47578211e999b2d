package apiserver

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

const portForwardProtocol = "portforward.k8s.io"

// servePortForward serves pods/portforward over SPDY. kubectl tries a WebSocket first, and falls back when it is
// refused.
func (s *Server) servePortForward(c *call) error {
	pod, err := s.pod(c.target.Namespace, c.target.Name)
	if err != nil {
		return err
	}
	if pod.Spec.NodeName == "" {
		return apierrors.NewBadRequest(fmt.Sprintf("pod %s does not have a host assigned", pod.Name))
	}
	if !strings.EqualFold(c.r.Header.Get(httpstream.HeaderUpgrade), spdy.HeaderSpdy31) {
		return apierrors.NewBadRequest("not simulated: port forwarding by any protocol but " + spdy.HeaderSpdy31)
	}
	if _, err := httpstream.Handshake(c.r, c.w, []string{portForwardProtocol}); err != nil {
		return nil // Handshake has already sent the error response.
	}

	ctx, cancel := context.WithCancel(c.r.Context())
	defer cancel()
	var mu sync.Mutex
	reports := map[string]httpstream.Stream{} // A client opens an error stream, then its data stream.
	conn := spdy.NewResponseUpgrader().UpgradeResponse(c.w, c.r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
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
			if err := s.forward(ctx, pod, stream); err != nil {
				fmt.Fprintf(report, "error forwarding port %s to pod %s: %v", stream.Headers().Get(corev1.PortHeader), pod.Name, err)
			}
		}()
		return nil
	})
	if conn == nil {
		return nil // The upgrader has already sent the error response.
	}
	defer conn.Close()
	select {
	case <-conn.CloseChan():
	case <-ctx.Done():
	}
	return nil
}

// forward copies data between a port-forward stream and the pod port that the stream names, until the pod closes its
// side.
func (s *Server) forward(ctx context.Context, pod *corev1.Pod, stream httpstream.Stream) error {
	port, err := strconv.ParseUint(stream.Headers().Get(corev1.PortHeader), 10, 16)
	if err != nil {
		return err
	}
	conn, err := s.dialPod(ctx, pod, int32(port))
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
