package localvolume

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Reconciler keeps a PersistentVolume for each path of each LocalVolumeSet. It works on one set at a time, so that two
// sets cannot both take a path. All fields must be set.
type Reconciler struct {
	// Client writes and reads from the cache. Live reads from the API server directly.
	Client   client.Client
	Live     client.Reader
	Recorder events.EventRecorder
	Settings Settings
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(m manager.Manager) error {
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		if name := o.GetLabels()[v1alpha1.LabelVolumeSet]; name != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: name}}}
		}
		return nil
	})
	every := handler.EnqueueRequestsFromMapFunc(r.every)
	return builder.ControllerManagedBy(m).For(&v1alpha1.LocalVolumeSet{}).WithOptions(kube.ControllerOptions(1, r.Settings.Poll)).
		Watches(&v1alpha1.LocalVolumeSet{}, every, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Node{}, every, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&corev1.PersistentVolume{}, byLabel).
		Watches(&batchv1.Job{}, byLabel).
		Complete(r)
}

func (r *Reconciler) every(ctx context.Context, _ client.Object) []reconcile.Request {
	var list v1alpha1.LocalVolumeSetList
	if err := r.Client.List(ctx, &list); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list sets; each is reconciled again at its next poll")
	}
	var requests []reconcile.Request
	for _, set := range list.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: set.Name}})
	}
	return requests
}

// Reconcile brings one set's volumes in line with its spec. It first decides what to do from cached objects and, if
// there is anything to do, decides again from uncached reads. Only the second decision is carried out.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	again := reconcile.Result{RequeueAfter: r.Settings.Poll}
	var o observation
	var d decision
	for _, from := range []client.Reader{r.Client, r.Live} {
		var err error
		if o, err = r.observe(ctx, from, request.Name); err != nil || o.set == nil {
			return reconcile.Result{}, err
		}
		if d = decide(o, r.Settings); len(d.chains) == 0 && equality.Semantic.DeepEqual(o.set.Status, d.status) {
			return again, nil
		}
	}
	var errs []error
	for _, chain := range d.chains {
		switch _, err := chain.Run(ctx, action.Writes(r.Client)); {
		case action.Outdated(err):
		case err != nil:
			kube.RecordEvent(r.Recorder, o.set, true, "WriteFailed", err.Error())
			errs = append(errs, err)
		case chain.Reason != "":
			kube.RecordEvent(r.Recorder, o.set, false, chain.Reason, chain.Message)
		}
	}
	if !equality.Semantic.DeepEqual(o.set.Status, d.status) {
		errs = append(errs, client.IgnoreNotFound(kube.SetStatus(ctx, r.Client, o.set, d.status)))
		for why, message := range news(o.set.Status, d.status) {
			kube.RecordEvent(r.Recorder, o.set, true, why, message)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return again, nil
}

func (r *Reconciler) observe(ctx context.Context, from client.Reader, name string) (observation, error) {
	o := observation{now: time.Now(), jobs: map[string]*batchv1.Job{}, failures: map[string]string{}}
	var err error
	if o.set, err = kube.Find[v1alpha1.LocalVolumeSet](ctx, from, "", name); o.set == nil {
		return o, err
	}
	if o.set.DeletionTimestamp != nil {
		if o.uninstalling, err = kube.Uninstalling(ctx, r.Live, "localvolumesets"); err != nil {
			return o, err
		}
	}
	var (
		sets    v1alpha1.LocalVolumeSetList
		nodes   corev1.NodeList
		volumes corev1.PersistentVolumeList
		jobs    batchv1.JobList
		pods    corev1.PodList
	)
	own := []client.ListOption{client.InNamespace(r.Settings.Namespace), client.MatchingLabels{v1alpha1.LabelVolumeSet: name}}
	if err := errors.Join(from.List(ctx, &sets), r.Client.List(ctx, &nodes), from.List(ctx, &jobs, own...), from.List(ctx, &volumes)); err != nil {
		return o, err
	}
	o.sets, o.nodes, o.volumes = sets.Items, nodes.Items, volumes.Items
	allSucceeded := true
	for _, job := range jobs.Items {
		o.jobs[job.Name] = &job
		allSucceeded = allSucceeded && succeeded(&job)
	}
	if !allSucceeded {
		err = r.Live.List(ctx, &pods, own...)
	}
	for _, pod := range pods.Items {
		o.noteExit(&pod)
	}
	return o, err
}
