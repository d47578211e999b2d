package apiserver

import (
	"context"
	"io"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
)

// Nodes is the interface through which the API server reads pods' logs, connects to their ports and runs commands
// in them. An error that is an API status is sent to the client unchanged.
type Nodes interface {
	// Logs opens a container's log. The server has checked that the pod is
	// scheduled and that opts.Container names one of its containers, and it
	// applies LimitBytes. With Follow, the stream ends when the container or
	// ctx does.
	Logs(ctx context.Context, pod *corev1.Pod, opts *corev1.PodLogOptions) (io.ReadCloser, error)
	// DialPod connects to a port of the pod. port is the container's port number, not the host port that stands for it.
	DialPod(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error)
	// DialPodLoopback is DialPod from inside the pod, so it also reaches a port that listens only on loopback.
	DialPodLoopback(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error)
	// Exec returns a function that runs a command in a running container, or attaches to the container if command is
	// nil. That function returns the exit code.
	Exec(pod *corev1.Pod, container string, command []string) (func(context.Context, remotecommand.StreamOptions) (int, error), error)
}
