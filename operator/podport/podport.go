// Package podport connects to a port of a pod through the API server, so it works from wherever kubectl does.
package podport

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
)

// Dial opens a port-forward that carries this one connection. Nothing listens on the local machine.
func Dial(ctx context.Context, config *rest.Config, namespace, pod string, port int) (net.Conn, error) {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url.String(), nil)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, err
	}
	var streams []io.ReadWriter
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		stream, err := tunnel.CreateStream(headers)
		if err != nil {
			_ = tunnel.Close()
			return nil, err
		}
		streams = append(streams, stream)
	}
	// A pipe gives the stream the deadlines of a net.Conn. When either direction ends, the whole connection is closed.
	near, far := net.Pipe()
	end := func() { _, _ = far.Close(), tunnel.Close() }
	go func() { _, _ = io.Copy(far, streams[1]); end() }()
	go func() { _, _ = io.Copy(streams[1], far); end() }()
	go func() {
		if n, _ := io.Copy(io.Discard, streams[0]); n > 0 {
			end()
		}
	}()
	return near, nil
}
