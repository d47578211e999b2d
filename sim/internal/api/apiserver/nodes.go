package apiserver

import (
	"context"
	"io"
	"net"

	corev1 "k8s.io/api/core/v1"
)

// Nodes is how the API server reaches into pods. An error that is an API
// status reaches the client unchanged.
type Nodes interface {
	// Logs opens a container's log. The server has checked that the pod is
	// scheduled and that opts.Container names one of its containers, and it
	// applies LimitBytes. With Follow, the stream ends when the container or
	// ctx does.
	Logs(ctx context.Context, pod *corev1.Pod, opts *corev1.PodLogOptions) (io.ReadCloser, error)
	// DialPod connects to a port of the pod, numbered as the pod knows it.
	DialPod(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error)
}
