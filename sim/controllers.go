package sim

import (
	"slices"

	"k8s.io/client-go/dynamic"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/access"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/disruption"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/endpoints"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/garbage"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/namespace"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/resourcequota"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller/workload"
)

// Controller names one of the simulator's own controllers.
type Controller string

// The controllers. Each can be switched off with [Options.Disable].
const (
	ClusterRoleAggregation Controller = "clusterrole-aggregation-controller"
	CronJobs               Controller = "cronjob-controller"
	DaemonSets             Controller = "daemon-set-controller"
	Deployments            Controller = "deployment-controller"
	DisruptionBudgets      Controller = "disruption-controller"
	Endpoints              Controller = "endpoint-controller"
	EphemeralVolumes       Controller = "ephemeral-volume-controller"
	GarbageCollector       Controller = "generic-garbage-collector"
	Jobs                   Controller = "job-controller"
	Kubelet                Controller = "kubelet"
	Namespaces             Controller = "namespace-controller"
	PersistentVolumes      Controller = "persistent-volume-binder"
	Provisioning           Controller = "volume-provisioner"
	ReplicaSets            Controller = "replicaset-controller"
	Resizer                Controller = "volume-resizer"
	ResourceQuotas         Controller = "resourcequota-controller"
	Scheduler              Controller = "default-scheduler"
	ServiceAccounts        Controller = "service-account-controller"
	Snapshots              Controller = "snapshot-controller"
	StatefulSets           Controller = "statefulset-controller"
	VolumeProtection       Controller = "volume-protection-controller"
)

// AllControllers lists every controller. With all of them disabled, the nodes and storage classes are still there;
// [Options.Bare] leaves those out too.
func AllControllers() []Controller {
	return []Controller{
		ClusterRoleAggregation, CronJobs, DaemonSets, Deployments, DisruptionBudgets, Endpoints, EphemeralVolumes, GarbageCollector, Jobs, Kubelet, Namespaces,
		PersistentVolumes, Provisioning, ReplicaSets, Resizer, ResourceQuotas, Scheduler, ServiceAccounts, Snapshots, StatefulSets, VolumeProtection,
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
	c.add(ServiceAccounts, func(env controller.Env) controller.Runner {
		return access.NewAccounts(env, store, c.server.Tokens, c.server.CA)
	})
	c.add(ClusterRoleAggregation, func(env controller.Env) controller.Runner { return access.NewAggregation(env, store) })
	c.add(Endpoints, func(env controller.Env) controller.Runner { return endpoints.New(env, store) })
	c.add(CronJobs, func(env controller.Env) controller.Runner { return workload.NewCronJobs(env, store) })
	c.add(DaemonSets, func(env controller.Env) controller.Runner { return workload.NewDaemonSets(env, store) })
	c.add(ResourceQuotas, func(env controller.Env) controller.Runner { return resourcequota.New(env, store) })
	c.add(Jobs, workload.NewJobs)
	c.add(ReplicaSets, workload.NewReplicaSets)
	c.add(Deployments, workload.NewDeployments)
	c.add(DisruptionBudgets, disruption.New)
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
		Dynamic:   must(dynamic.NewForConfigAndClient(c.connection.as(name.User(), string(name)))),
		Informers: c.informers,
		Recorder:  recorder,
		Speed:     controller.Speed(c.opts.Speed),
		Log:       c.opts.Log.WithName(string(name)),
	}
}
