package manager

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/version"
)

// container is the name of the operator's container in its pod.
const container = "manager"

// agentImage returns the image that supplies holdfast-agent to member pods: --agent-image if it is not the default, or
// else the image of the operator's own pod, so that a manifest names the image only once. If the operator does not run
// in a pod, it returns the default.
func (o Options) agentImage(ctx context.Context, live client.Reader) (string, error) {
	if o.Pod == "" || o.AgentImage != version.Image() {
		return o.AgentImage, nil
	}
	var pod corev1.Pod
	if err := live.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Pod}, &pod); err != nil {
		return "", fmt.Errorf("reading the operator's image from its pod, for want of --agent-image: %w", err)
	}
	for _, c := range pod.Spec.Containers {
		if c.Name == container {
			return c.Image, nil
		}
	}
	return "", fmt.Errorf("pod %s has no container %q whose image could be the agent's: set --agent-image", o.Pod, container)
}
