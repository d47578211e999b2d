package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

var jobKind = batchv1.SchemeGroupVersion.WithKind("Job")

type jobs struct {
	controller.Env
	*queue
	// retryAt holds the end of the back-off for each Job whose last pod failed, by the Job's name.
	retryAt sync.Map
}

// NewJobs returns the Job controller, which also deletes finished Jobs after their time to live.
func NewJobs(env controller.Env) controller.Runner {
	c := &jobs{Env: env}
	c.queue = controller.NewQueue(env, c.sync)
	controller.Watch(c.queue, env.Informers.Batch().V1().Jobs().Informer())
	pods := env.Informers.Core().V1().Pods().Informer()
	watchOwned(c.queue, pods, jobKind)
	controller.OnChange(pods, func(pod *corev1.Pod) {
		if tracked(pod) && metav1.GetControllerOfNoCopy(pod) == nil {
			c.Add(cache.NewObjectName(pod.Namespace, pod.Labels[batchv1.JobNameLabel]))
		}
	})
	return c
}

// jobSync holds the state of one sync of one Job.
type jobSync struct {
	*jobs
	key cache.ObjectName
	// job has the status that this sync is computing, and stored has the one in the API.
	job    *batchv1.Job
	stored batchv1.JobStatus
	pods   []*corev1.Pod
}

func (c *jobs) sync(ctx context.Context, key cache.ObjectName) error {
	// Pods are listed first, so that none of them belongs to a Job newer than the one that is read.
	pods, err := c.SelectedPods(ctx, key.Namespace, &metav1.LabelSelector{})
	if err != nil {
		return err
	}
	var job *batchv1.Job
	if key.Name != "" {
		if job, err = c.Client.BatchV1().Jobs(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); controller.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if key.Name == "" || err != nil || job.DeletionTimestamp != nil {
		c.retryAt.Delete(key)
		return c.releaseOrphans(ctx, key, pods, "")
	}
	if err := c.releaseOrphans(ctx, key, pods, job.UID); err != nil {
		return err
	}
	p := &jobSync{jobs: c, key: key, job: job, stored: *job.Status.DeepCopy()}
	p.pods = only(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, job) })
	if end := p.condition(batchv1.JobComplete, batchv1.JobFailed); end != nil {
		return p.expire(ctx, end.LastTransitionTime.Time)
	}
	if ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
		return nil
	}
	if err := p.countFinishedPods(ctx); err != nil {
		return err
	}
	p.decideOutcome()
	if err := p.run(ctx); err != nil {
		return err
	}
	return p.writeStatus(ctx)
}

// left returns how much remains of a period that began at from, and schedules a sync for its end. The API rounds times
// down to seconds, so the period is counted from one second after from.
func (p *jobSync) left(from time.Time, seconds int64) time.Duration {
	if seconds == 0 {
		return 0
	}
	left := time.Until(from.Add(time.Second + p.Speed.Scale(time.Duration(seconds)*time.Second)))
	if left > 0 {
		p.AddAfter(p.key, left)
	}
	return left
}

func (p *jobSync) expire(ctx context.Context, ended time.Time) error {
	if ttl := p.job.Spec.TTLSecondsAfterFinished; ttl == nil || p.left(ended, int64(*ttl)) > 0 {
		return nil
	}
	options := metav1.NewPreconditionDeleteOptions(string(p.job.UID))
	options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	return controller.IgnoreNotFound(p.Client.BatchV1().Jobs(p.key.Namespace).Delete(ctx, p.key.Name, *options))
}

// decideOutcome sets the condition that says whether the Job will succeed or fail, as soon as that is certain.
func (p *jobSync) decideOutcome() {
	spec, status := &p.job.Spec, &p.job.Status
	if p.condition(batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet) != nil {
		return
	}
	if *spec.Suspend {
		status.StartTime = nil
		p.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		return
	}
	if p.condition(batchv1.JobSuspended) != nil {
		p.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
	}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	var restarts int32
	for _, pod := range only(p.pods, active) {
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			restarts += c.RestartCount
		}
	}
	if p.indexed() {
		if outcome, reason := p.indexedOutcome(); outcome != "" {
			p.setCondition(outcome, corev1.ConditionTrue, reason, "The Job's indexes have decided its outcome")
			return
		}
	}
	switch {
	case status.Failed > *spec.BackoffLimit || restarts >= max(*spec.BackoffLimit, 1):
		p.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case status.Succeeded >= ptr.Deref(spec.Completions, 1) && count(p.pods, active) == 0:
		p.setCondition(batchv1.JobSuccessCriteriaMet, corev1.ConditionTrue, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	case spec.ActiveDeadlineSeconds != nil && p.left(status.StartTime.Time, *spec.ActiveDeadlineSeconds) <= 0:
		p.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	}
}

// run creates and deletes pods. Once the Job's outcome is certain and no pod is left running, it marks the Job as
// finished.
func (p *jobSync) run(ctx context.Context) error {
	spec, status := &p.job.Spec, &p.job.Status
	running := only(p.pods, active)
	terminating := count(p.pods, func(pod *corev1.Pod) bool { return !active(pod) && !podstate.Finished(pod) })
	status.Active, status.Ready, status.Terminating = int32(len(running)), new(count(running, podstate.ReadyAndNotDeleted)), &terminating

	outcome := p.condition(batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet)
	if outcome != nil && status.Active+terminating == 0 {
		p.end(*outcome)
		return nil
	}
	wanted := *spec.Parallelism
	switch {
	case outcome != nil || *spec.Suspend:
		wanted = 0
	case spec.Completions != nil:
		wanted = max(0, min(wanted, *spec.Completions-status.Succeeded))
	case status.Succeeded > 0:
		wanted = min(wanted, status.Active)
	}
	sortForScaleDown(running)
	surplus := running[min(wanted, status.Active):]
	if p.indexed() && wanted > 0 {
		if beyond := only(running, func(pod *corev1.Pod) bool { return indexOf(pod) >= int(*spec.Completions) }); len(beyond) > 0 {
			surplus = beyond
		}
	}
	for _, pod := range surplus {
		// A pod that is deleted only because the Job has too many has not failed. Remove its tracking finalizer first,
		// so that it is not counted.
		if outcome == nil || outcome.Type == batchv1.JobSuccessCriteriaMet {
			if err := p.release(ctx, pod); err != nil {
				return err
			}
		}
		if err := deletePod(ctx, p.Env, p.job, pod); err != nil {
			return err
		}
	}
	if *spec.PodReplacementPolicy == batchv1.Failed {
		wanted -= terminating
	}
	if at, ok := p.retryAt.Load(p.key); ok && time.Until(at.(time.Time)) > 0 {
		p.AddAfter(p.key, time.Until(at.(time.Time)))
		return nil
	}
	templates := slices.Repeat([]*corev1.PodTemplateSpec{&spec.Template}, int(max(0, wanted-status.Active)))
	if p.indexed() {
		templates = nil
		for _, index := range p.nextIndexes(wanted - status.Active) {
			templates = append(templates, p.indexedTemplate(index))
		}
	}
	for _, template := range templates {
		if err := createPod(ctx, p.Env, p.job, jobKind, template, batchv1.JobTrackingFinalizer); err != nil {
			return err
		}
		status.Active++
	}
	return nil
}

func (p *jobSync) end(outcome batchv1.JobCondition) {
	if outcome.Type == batchv1.JobFailureTarget {
		p.setCondition(batchv1.JobFailed, corev1.ConditionTrue, outcome.Reason, outcome.Message)
		p.Recorder.Event(p.job, corev1.EventTypeWarning, outcome.Reason, outcome.Message)
		return
	}
	p.setCondition(batchv1.JobComplete, corev1.ConditionTrue, outcome.Reason, outcome.Message)
	p.job.Status.CompletionTime = new(metav1.Now())
	p.Recorder.Event(p.job, corev1.EventTypeNormal, "Completed", "Job completed")
}

// condition returns a Job condition that has one of the given types and status True, or nil.
func (p *jobSync) condition(types ...batchv1.JobConditionType) *batchv1.JobCondition {
	return jobCondition(p.job, types...)
}

func jobCondition(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && slices.Contains(types, c.Type) {
			return &c
		}
	}
	return nil
}

func (p *jobSync) setCondition(kind batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	conditions := p.job.Status.Conditions
	if slices.ContainsFunc(conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == status }) {
		return
	}
	p.job.Status.Conditions = append(
		slices.DeleteFunc(conditions, func(c batchv1.JobCondition) bool { return c.Type == kind }),
		batchv1.JobCondition{Type: kind, Status: status, Reason: reason, Message: message, LastProbeTime: metav1.Now(), LastTransitionTime: metav1.Now()})
}

func (p *jobSync) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.stored, p.job.Status) {
		return nil
	}
	job, err := p.Client.BatchV1().Jobs(p.key.Namespace).UpdateStatus(ctx, p.job, metav1.UpdateOptions{})
	if err == nil {
		p.job, p.stored = job, *job.Status.DeepCopy()
	}
	return err
}
