package sim

import (
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// Cluster is a running simulated cluster. Its methods are safe for concurrent use.
type Cluster struct {
	opts    Options // with defaults filled in, and Dir absolute
	client  kubernetes.Interface
	runners []controller.Runner
	nodes   nodeState
}

func (c *Cluster) env(name Controller) controller.Env {
	return controller.Env{Client: c.client, Speed: controller.Speed(c.opts.Speed), Log: c.opts.Log.WithName(string(name))}
}
