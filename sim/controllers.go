package sim

import (
	"slices"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/garbage"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/namespace"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/resourcequota"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/workload"
)

// Controller names one of the simulator's own controllers.
type Controller string

// The controllers. Each can be switched off with [Options.Disable].
const (
	Deployments       Controller = "deployment-controller"
	DisruptionBudgets Controller = "disruption-controller"
	EphemeralVolumes  Controller = "ephemeral-volume-controller"
	GarbageCollector  Controller = "generic-garbage-collector"
	Jobs              Controller = "job-controller"
	Kubelet           Controller = "kubelet"
	Namespaces        Controller = "namespace-controller"
	PersistentVolumes Controller = "persistent-volume-binder"
	Provisioning      Controller = "volume-provisioner"
	ReplicaSets       Controller = "replicaset-controller"
	Resizer           Controller = "volume-resizer"
	ResourceQuotas    Controller = "resourcequota-controller"
	Scheduler         Controller = "default-scheduler"
	ServiceAccounts   Controller = "service-account-controller"
	StatefulSets      Controller = "statefulset-controller"
	VolumeProtection  Controller = "volume-protection-controller"
)

// AllControllers lists every controller. With all of them disabled, the simulator is a bare API server, as envtest's
// is.
func AllControllers() []Controller {
	return []Controller{
		Deployments, DisruptionBudgets, EphemeralVolumes, GarbageCollector, Jobs, Kubelet, Namespaces,
		PersistentVolumes, Provisioning, ReplicaSets, Resizer, ResourceQuotas, Scheduler, ServiceAccounts, StatefulSets, VolumeProtection,
	}
}

// User returns the user name that the controller acts as, for [Cluster.PrependUserReactor] and [Cluster.APIUser].
func (c Controller) User() string {
	return "system:serviceaccount:kube-system:" + string(c)
}

// add constructs a controller, unless it is disabled. Start runs it once the
// shared informers have synced, and Stop waits for it to return.
func (c *Cluster) add(name Controller, construct func(controller.Env) controller.Runner) {
	if !slices.Contains(c.opts.Disable, name) {
		runner := construct(c.env(name))
		c.runners = append(c.runners, runner)
	}
}

// addControllers adds the controllers that have nothing to do with nodes and volumes.
func (c *Cluster) addControllers() {
	store, catalog := c.server.Store, c.server.Catalog
	c.add(GarbageCollector, func(env controller.Env) controller.Runner { return garbage.New(env, store, catalog) })
	c.add(Namespaces, func(env controller.Env) controller.Runner { return namespace.NewDeleter(env, store, catalog) })
	c.add(ServiceAccounts, func(env controller.Env) controller.Runner { return namespace.NewAccountCreator(env, store) })
	c.add(ResourceQuotas, func(env controller.Env) controller.Runner { return resourcequota.New(env, store) })
	c.add(Jobs, workload.NewJobs)
	c.add(ReplicaSets, workload.NewReplicaSets)
	c.add(Deployments, workload.NewDeployments)
	c.add(DisruptionBudgets, workload.NewBudgets)
	// A real API server runs the CRD finalizer itself, so Options.Disable cannot switch it off.
	c.runners = append(c.runners, garbage.NewDefinitionFinalizer(c.env(admission.DefinitionFinalizer), store, catalog))
}

func (c *Cluster) env(name Controller) controller.Env {
	client := c.connection.typed(name.User(), string(name))
	recorder := controller.NewRecorder(client, string(name))
	c.runners = append(c.runners, recorder)
	return controller.Env{
		Client:    client,
		Metadata:  c.connection.metadata(name.User(), string(name)),
		Informers: c.informers,
		Recorder:  recorder,
		Speed:     controller.Speed(c.opts.Speed),
		Log:       c.opts.Log.WithName(string(name)),
	}
}
