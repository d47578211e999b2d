package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

var cronJobKind = batchv1.SchemeGroupVersion.WithKind("CronJob")

// mostMissed bounds the search for the latest time of a schedule.
const mostMissed = 100_000

type cronJobs struct {
	controller.Env
	*queue
}

// NewCronJobs returns the CronJob controller. Schedules follow the clock, whatever the simulator's speed.
func NewCronJobs(env controller.Env, s *store.Store) controller.Runner {
	c := &cronJobs{Env: env}
	c.queue = controller.NewQueue(env, c.sync)
	watchStored(c.queue, s, batchv1.Resource("cronjobs"))
	watchOwned(c.queue, env.Informers.Batch().V1().Jobs().Informer(), cronJobKind)
	return c
}

func (c *cronJobs) sync(ctx context.Context, key cache.ObjectName) error {
	api := c.Client.BatchV1()
	stored, err := api.CronJobs(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil || stored.DeletionTimestamp != nil {
		return controller.IgnoreNotFound(err)
	}
	list, err := api.Jobs(key.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	slices.SortStableFunc(list.Items, func(a, b batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	cronJob := stored.DeepCopy()
	status := &cronJob.Status
	status.Active = nil
	room := map[batchv1.JobConditionType]int32{batchv1.JobComplete: *cronJob.Spec.SuccessfulJobsHistoryLimit, batchv1.JobFailed: *cronJob.Spec.FailedJobsHistoryLimit}
	var doomed []string
	for _, job := range slices.DeleteFunc(list.Items, func(j batchv1.Job) bool { return !metav1.IsControlledBy(&j, cronJob) || j.DeletionTimestamp != nil }) {
		end := jobCondition(&job, batchv1.JobComplete, batchv1.JobFailed)
		if end == nil {
			status.Active = append(status.Active, jobReference(&job))
			continue
		}
		if done := job.Status.CompletionTime; done != nil && !done.Before(status.LastSuccessfulTime) {
			status.LastSuccessfulTime = done
		}
		if room[end.Type]--; room[end.Type] < 0 {
			doomed = append(doomed, job.Name)
		}
	}
	if due, ok := c.due(cronJob); ok && (len(status.Active) == 0 || cronJob.Spec.ConcurrencyPolicy != batchv1.ForbidConcurrent) {
		if err := c.start(ctx, cronJob, due); err != nil {
			return err
		}
	}
	if !equality.Semantic.DeepEqual(*status, stored.Status) {
		if _, err := api.CronJobs(key.Namespace).UpdateStatus(ctx, cronJob, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	for _, name := range doomed {
		err = errors.Join(err, c.deleteJob(ctx, cronJob, name))
	}
	return err
}

// due returns the latest time of the schedule that has passed with no Job, and asks for a sync at the next one.
func (c *cronJobs) due(cronJob *batchv1.CronJob) (latest time.Time, ok bool) {
	text := cronJob.Spec.Schedule
	if zone := cronJob.Spec.TimeZone; zone != nil {
		text = "TZ=" + *zone + " " + text
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil || *cronJob.Spec.Suspend {
		return latest, false
	}
	now, from := time.Now(), ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).Time
	if seconds := cronJob.Spec.StartingDeadlineSeconds; seconds != nil && now.Sub(from).Seconds() > float64(*seconds) {
		from = now.Add(-time.Duration(*seconds) * time.Second)
	}
	next := schedule.Next(from.UTC())
	for i := 0; i < mostMissed && !next.IsZero() && !next.After(now); i++ {
		latest, next = next, schedule.Next(next)
	}
	if !next.IsZero() {
		c.AddAfter(cache.MetaObjectToName(cronJob), time.Until(next))
	}
	return latest, !latest.IsZero()
}

func (c *cronJobs) start(ctx context.Context, cronJob *batchv1.CronJob, due time.Time) error {
	template, status := cronJob.Spec.JobTemplate.DeepCopy(), &cronJob.Status
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: fmt.Sprintf("%s-%d", cronJob.Name, due.Unix()/60), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, cronJobKind)},
	}}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339))
	for _, running := range status.Active {
		if cronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent && running.Name != job.Name {
			if err := c.deleteJob(ctx, cronJob, running.Name); err != nil {
				return err
			}
		}
	}
	switch created, err := c.Client.BatchV1().Jobs(cronJob.Namespace).Create(ctx, job, metav1.CreateOptions{}); {
	case err == nil:
		status.Active = append(status.Active, jobReference(created))
		c.Recorder.Eventf(cronJob, corev1.EventTypeNormal, "SuccessfulCreate", "Created job %s", job.Name)
	case !apierrors.IsAlreadyExists(err):
		c.Recorder.Eventf(cronJob, corev1.EventTypeWarning, "FailedCreate", "Error creating job: %v", err)
		return err
	}
	status.LastScheduleTime = &metav1.Time{Time: due}
	return nil
}

func (c *cronJobs) deleteJob(ctx context.Context, cronJob *batchv1.CronJob, name string) error {
	return controller.IgnoreNotFound(c.Client.BatchV1().Jobs(cronJob.Namespace).Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func jobReference(job *batchv1.Job) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: jobKind.GroupVersion().String(), Kind: jobKind.Kind, Namespace: job.Namespace, Name: job.Name, UID: job.UID}
}
