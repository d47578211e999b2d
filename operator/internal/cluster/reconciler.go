// Package cluster is the controller of EtcdClusters. It observes a cluster, passes the observation to package decide,
// and carries out the decision.
package cluster

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/members"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/metrics"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	etcdclient "github.com/holdfast-etcd/holdfast/operator/internal/etcd/client"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Reconciler brings each EtcdCluster to the state that its spec describes. All fields must be set.
type Reconciler struct {
	// Client writes and reads from the cache. Live reads from the API server directly.
	Client   client.Client
	Live     client.Reader
	Recorder events.EventRecorder
	Members  *members.Client
	Metrics  *metrics.Clusters
	Settings view.Settings
}

// Reconcile decides twice: from cached objects, to learn whether there is anything to do, and then from what the API
// server holds now. Only the second decision is carried out, so a stale cache can cause no write.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cached, err := r.observe(ctx, r.Client, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if cached.Cluster == nil {
		r.Metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	cached.Probes = r.probe(ctx, cached)
	cached.Offers, cached.Progresses = r.askJobs(ctx, cached.Jobs)
	d := decide.Decide(cached, r.Settings)
	r.Metrics.Record(cached)
	if len(d.First)+len(d.Chains) == 0 && sameStatus(cached.Cluster, d) {
		return reconcile.Result{RequeueAfter: d.RequeueAfter}, nil
	}

	o, err := r.observe(ctx, r.Live, request.NamespacedName)
	if err != nil || o.Cluster == nil {
		return reconcile.Result{}, err
	}
	if outdated, err := r.overtaken(ctx, o); err != nil {
		return reconcile.Result{}, err
	} else if outdated {
		return reconcile.Result{RequeueAfter: r.Settings.BusyPoll}, nil
	}
	// Reuse the probe results. They are keyed by pod UID, so a pod that has been replaced since counts as not
	// responding.
	o.Probes, o.Offers, o.Progresses = cached.Probes, cached.Offers, cached.Progresses
	d = decide.Decide(o, r.Settings)
	result := r.act(ctx, o, d)
	if len(result.refusals) > 0 {
		o.Refusals = result.refusals
		d = decide.Decide(o, r.Settings)
	} else if !result.recorded {
		return reconcile.Result{RequeueAfter: r.Settings.BusyPoll}, nil
	}
	if sameStatus(o.Cluster, d) {
		return reconcile.Result{RequeueAfter: d.RequeueAfter}, nil
	}
	if err := kube.SetStatus(ctx, r.Client, o.Cluster, d.Status); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	for _, event := range d.Events {
		kube.RecordEvent(r.Recorder, o.Cluster, event.Warning, event.Reason, event.Message)
	}
	return reconcile.Result{RequeueAfter: d.RequeueAfter}, nil
}

func sameStatus(c *v1alpha1.EtcdCluster, d decide.Decision) bool {
	return equality.Semantic.DeepEqual(c.Status, d.Status)
}

// outcome is what came of carrying out a decision.
type outcome struct {
	// recorded is false if the writes that persist the operator's state failed. No other action was then carried out.
	recorded bool
	refusals []observed.Refusal
}

// act carries out a decision. It returns no error, because whatever has failed is decided again at the next reconcile,
// which comes soon.
func (r *Reconciler) act(ctx context.Context, o observed.Observation, d decide.Decision) outcome {
	var result outcome
	run := func(chain action.Chain) bool {
		a, err := chain.Run(ctx, func(ctx context.Context, a action.Action) error { return r.do(ctx, o, a) })
		switch {
		case err == nil:
		case action.Refused(err) || etcdclient.Denied(err):
			result.refusals = append(result.refusals, observed.Refusal{Action: a, Cause: err.Error(), Denied: etcdclient.Denied(err)})
		case action.Outdated(err) || members.NotYet(err) || ctx.Err() != nil:
			log.FromContext(ctx).V(1).Info("Put off", "action", a.String(), "cause", err.Error())
		default:
			log.FromContext(ctx).Error(err, "Failed", "action", a.String())
		}
		return err == nil
	}
	if result.recorded = run(action.Chain{Actions: d.First}); !result.recorded {
		return result
	}
	for _, chain := range d.Chains {
		if run(chain) && chain.Reason != "" {
			kube.RecordEvent(r.Recorder, o.Cluster, chain.Warning, chain.Reason, chain.Message)
		}
	}
	return result
}

func (r *Reconciler) do(ctx context.Context, o observed.Observation, a action.Action) error {
	switch a := a.(type) {
	case action.Write:
		return a.Do(ctx, r.Client)
	case action.Change:
		return r.Members.Change(ctx, target(o, o.Pods[a.Pod()]), a)
	}
	return errors.ErrUnsupported
}
