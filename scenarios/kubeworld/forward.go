package kubeworld

import (
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/podport"
)

// Dial connects to a port of a pod through the API server's port forwarding.
func (s *shared) Dial(ctx context.Context, pod *corev1.Pod, port int) (net.Conn, error) {
	return podport.Dial(ctx, s.config, pod.Namespace, pod.Name, port)
}
