package sim

import (
	"slices"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// Controller names one of the simulator's own controllers.
type Controller string

// The controllers. Each can be switched off with [Options.Disable].
const (
	Deployments       Controller = "deployment-controller"
	DisruptionBudgets Controller = "disruption-controller"
	GarbageCollector  Controller = "generic-garbage-collector"
	Jobs              Controller = "job-controller"
	Kubelet           Controller = "kubelet"
	Namespaces        Controller = "namespace-controller"
	PersistentVolumes Controller = "persistent-volume-binder"
	ReplicaSets       Controller = "replicaset-controller"
	Resizer           Controller = "volume-resizer"
	Scheduler         Controller = "default-scheduler"
	ServiceAccounts   Controller = "service-account-controller"
	StatefulSets      Controller = "statefulset-controller"
)

// AllControllers lists every controller. With all of them disabled, a cluster
// is a bare API server, as envtest's is.
func AllControllers() []Controller {
	return []Controller{
		Deployments, DisruptionBudgets, GarbageCollector, Jobs, Kubelet, Namespaces,
		PersistentVolumes, ReplicaSets, Resizer, Scheduler, ServiceAccounts, StatefulSets,
	}
}

// User is the user that the controller acts as, for [Cluster.PrependUserReactor].
func (c Controller) User() string {
	return "system:serviceaccount:kube-system:" + string(c)
}

// add constructs a controller, unless it is disabled. Start runs it once the
// shared informers have synced, and Stop waits for it to return.
func (c *Cluster) add(name Controller, construct func(controller.Env) controller.Runner) {
	if !slices.Contains(c.opts.Disable, name) {
		c.runners = append(c.runners, construct(c.env(name)))
	}
}
