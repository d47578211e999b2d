// Package streams speaks the protocols of pods/exec, pods/attach and pods/portforward, in which a request is upgraded to a
// connection with several streams.
package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	client "k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
)

// channels lists the streams of a remote command in the order of their WebSocket channel numbers.
var channels = []string{corev1.StreamTypeStdin, corev1.StreamTypeStdout, corev1.StreamTypeStderr, corev1.StreamTypeError, corev1.StreamTypeResize}

// session is an upgraded connection, with the streams that its client asked for, by type.
type session struct {
	io.Closer
	streams map[string]io.ReadWriter
}

// Wanted says which streams the client of a command has asked for.
type Wanted struct{ Stdin, Stdout, Stderr, TTY bool }

// Command upgrades a request to SPDY or a WebSocket, calls run with the client's streams, and sends the exit code that it
// returns. If the upgrade fails, it sends the error itself.
func Command(w http.ResponseWriter, r *http.Request, asked Wanted, run func(context.Context, client.StreamOptions) (int, error)) {
	wanted := map[string]bool{
		corev1.StreamTypeStdin: asked.Stdin, corev1.StreamTypeStdout: asked.Stdout, corev1.StreamTypeStderr: asked.Stderr && !asked.TTY,
		corev1.StreamTypeError: true, corev1.StreamTypeResize: asked.TTY,
	}
	maps.DeleteFunc(wanted, func(_ string, on bool) bool { return !on })
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	upgrade := upgradeToSPDY
	if wsstream.IsWebSocketRequest(r) {
		upgrade = upgradeToWebSocket
	}
	conn := upgrade(ctx, cancel, w, r, wanted)
	if conn == nil {
		return
	}
	defer conn.Close()
	options := client.StreamOptions{Stdout: conn.streams[corev1.StreamTypeStdout], Stderr: conn.streams[corev1.StreamTypeStderr], Stdin: conn.streams[corev1.StreamTypeStdin], Tty: asked.TTY}
	if asked.TTY {
		options.TerminalSizeQueue = sizes{json.NewDecoder(conn.streams[corev1.StreamTypeResize])}
	}
	_ = json.NewEncoder(conn.streams[corev1.StreamTypeError]).Encode(exitStatus(run(ctx, options))) // This fails only if the client has gone.
}

func exitStatus(code int, err error) *metav1.Status {
	switch {
	case err != nil:
		return registry.Status(apierrors.NewInternalError(fmt.Errorf("error executing command in container: %w", err)))
	case code == 0:
		return &metav1.Status{Status: metav1.StatusSuccess}
	}
	return &metav1.Status{
		Status: metav1.StatusFailure, Reason: remotecommand.NonZeroExitCodeReason, Message: fmt.Sprint("command terminated with non-zero exit code: ", code),
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}}},
	}
}

// sizes reads the changes in the size of a client's terminal.
type sizes struct{ *json.Decoder }

func (s sizes) Next() (size *client.TerminalSize) {
	if s.Decode(&size) != nil {
		return nil
	}
	return size
}

// upgradeToSPDY waits until the client has opened the wanted streams. It calls hungUp when the connection ends.
func upgradeToSPDY(ctx context.Context, hungUp func(), w http.ResponseWriter, r *http.Request, wanted map[string]bool) *session {
	if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return nil
	}
	opened := make(chan httpstream.Stream)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
		go func() {
			<-accepted
			select {
			case opened <- stream:
			case <-ctx.Done():
			}
		}()
		return nil
	})
	if conn == nil {
		return nil
	}
	go func() {
		<-conn.CloseChan()
		hungUp()
	}()
	s := &session{Closer: conn, streams: map[string]io.ReadWriter{}}
	for len(s.streams) < len(wanted) {
		select {
		case stream := <-opened:
			if name := stream.Headers().Get(corev1.StreamType); wanted[name] {
				s.streams[name] = stream
			}
		case <-ctx.Done():
			conn.Close()
			return nil
		}
	}
	return s
}

// upgradeToWebSocket opens the channels of a WebSocket. It calls hungUp when the connection ends.
func upgradeToWebSocket(_ context.Context, hungUp func(), w http.ResponseWriter, r *http.Request, wanted map[string]bool) *session {
	kinds := []wsstream.ChannelType{wsstream.ReadChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.ReadWriteChannel, wsstream.ReadChannel}
	for i, name := range channels {
		if !wanted[name] {
			kinds[i] = wsstream.IgnoreChannel
		}
	}
	protocol := wsstream.ChannelProtocolConfig{Binary: true, Channels: kinds}
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommand.StreamProtocolV4Name: protocol, remotecommand.StreamProtocolV5Name: protocol})
	_, streams, err := conn.Open(w, r)
	if err != nil {
		return nil
	}
	s := &session{Closer: conn, streams: map[string]io.ReadWriter{}}
	for i, name := range channels {
		if wanted[name] {
			s.streams[name] = streams[i]
		}
	}
	// A client sends nothing on the error channel, so a read of it ends only with the connection.
	go func() {
		_, _ = io.Copy(io.Discard, s.streams[corev1.StreamTypeError])
		hungUp()
	}()
	return s
}
