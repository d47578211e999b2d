package job

import (
	"context"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Statuses are keyed by the name of the Job or, for a pod that has none, of the pod.
type Statuses map[string]Status

// Observe reads the runs of some kinds for one cluster. Events are read through live.
func Observe(ctx context.Context, from, live client.Reader, n render.Names, kinds ...Kind) (Statuses, error) {
	own := []client.ListOption{client.InNamespace(n.Namespace), client.MatchingLabels(n.BackupSelector())}
	var jobs batchv1.JobList
	var pods corev1.PodList
	// The Jobs are read first, so that one that has ended comes with its pod's last words.
	if err := from.List(ctx, &jobs, own...); err != nil {
		return nil, err
	}
	if err := from.List(ctx, &pods, own...); err != nil {
		return nil, err
	}
	runs := Statuses{}
	for _, job := range jobs.Items {
		runs[job.Name] = Status{Job: &job}
	}
	for _, pod := range pods.Items {
		if job := runs[pod.Labels[batchv1.JobNameLabel]].Job; job != nil && metav1.IsControlledBy(&pod, job) {
			runs[job.Name] = Status{Job: job, Pod: &pod}
		} else {
			runs[pod.Name] = Status{Pod: &pod}
		}
	}
	maps.DeleteFunc(runs, func(_ string, r Status) bool { return !slices.Contains(kinds, r.Kind()) })
	for name, r := range runs {
		var err error
		switch {
		// The first moments of a wait are normal, and not worth a request.
		case r.Job == nil || !r.Active() || time.Since(r.Job.CreationTimestamp.Time) < 2*time.Second:
		case r.Pod == nil:
			r.Warning, err = kube.LastWarning(ctx, live, r.Job, false)
		case r.Pod.Status.Phase == corev1.PodPending:
			r.Warning, err = kube.LastWarning(ctx, live, r.Pod, true)
		}
		if err != nil {
			return nil, err
		}
		runs[name] = r
	}
	return runs, nil
}

// Wanted collects the orders of one decision. Every Job that none of them names is then deleted.
type Wanted struct {
	Statuses Statuses
	specs    map[string]Spec
}

// Add orders a Job, and returns what is known of it.
func (w *Wanted) Add(o Spec) Status {
	w.keep(o.JobName(), o)
	if r := w.Statuses[o.JobName()]; r.Job != nil && r.Job.DeletionTimestamp == nil {
		return r
	}
	return Status{}
}

// AddWritable is Want for a claim that may be new, and so closed to all but root.
func (w *Wanted) AddWritable(o Spec) Status {
	run := w.Add(o)
	if result, _, _ := run.Result(); !o.OnlyBackups && result.Failure != nil && result.Failure.Cause == protocol.Vacant {
		return w.Add(o.WithFSGroup())
	}
	return run
}

// Merge adds the Jobs that another set wants.
func (w *Wanted) Merge(other Wanted) {
	for name, spec := range other.specs {
		w.keep(name, spec)
	}
}

// Keep leaves a Job as it is.
func (w *Wanted) Keep(r Status) {
	if r.Job != nil {
		w.keep(r.Job.Name, Spec{})
	}
}

func (w *Wanted) keep(name string, o Spec) {
	if w.specs == nil {
		w.specs = map[string]Spec{}
	}
	w.specs[name] = o
}

// Retry has a Job that has ended made again, once it has rested.
func (w *Wanted) Retry(r Status, now time.Time, rest time.Duration) {
	if _, ended, ok := r.Result(); ok && now.Sub(ended) >= rest {
		delete(w.specs, r.Job.Name)
	}
}

// Chains makes and deletes the Jobs.
func (w *Wanted) Chains() []action.Chain {
	var chains []action.Chain
	for _, name := range slices.Sorted(maps.Keys(w.Statuses)) {
		job := w.Statuses[name].Job
		if _, wanted := w.specs[name]; !wanted && job != nil && job.DeletionTimestamp == nil {
			chains = append(chains, action.Chain{Actions: []action.Action{action.Delete{Object: job, AnyVersion: true}}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.specs)) {
		if w.Statuses[name].Job == nil {
			chains = append(chains, action.Chain{Actions: []action.Action{action.Create{Object: w.specs[name].Job()}}})
		}
	}
	return chains
}
