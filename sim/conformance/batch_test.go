package conformance

import (
	"errors"
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func indexedSpec(completions int32) batchv1.JobSpec {
	return batchv1.JobSpec{CompletionMode: new(batchv1.IndexedCompletion), Completions: &completions, Parallelism: &completions}
}

func exitRule(action batchv1.PodFailurePolicyAction, codes ...int32) *batchv1.PodFailurePolicy {
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action: action, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: codes},
	}}}
}

func TestAnIndexedJobTellsEachPodItsIndex(t *testing.T) {
	w := newWorld(t)
	spec := indexedSpec(3)
	spec.Parallelism = new(int32(2))
	startJob(w, spec, "env=JOB_COMPLETION_INDEX", "env=HOSTNAME", "exit=0")
	status := awaitJob(w, batchv1.JobComplete, batchv1.JobReasonCompletionsReached)
	same(t, "indexes and count", []any{status.CompletedIndexes, status.Succeeded}, []any{"0-2", int32(3)})
	for i, pod := range listPods(w) {
		same(t, "the log of "+pod.Name, w.awaitLog(pod.Name, "HOSTNAME"), fmt.Sprintf("JOB_COMPLETION_INDEX=%d\nHOSTNAME=j-%[1]d\n", i))
	}
}

func TestAnIndexFailsByItselfPastItsOwnLimit(t *testing.T) {
	w := newWorld(t)
	spec := indexedSpec(2)
	spec.BackoffLimitPerIndex = new(int32(1))
	startJobByIndex(w, spec, "exit=$(INDEX)")
	status := awaitJob(w, batchv1.JobFailed, batchv1.JobReasonFailedIndexes)
	same(t, "completed, failed and failures", []any{status.CompletedIndexes, *status.FailedIndexes, status.Failed}, []any{"0", "1", int32(2)})
}

// startJobByIndex is startJob for steps that use $(INDEX).
func startJobByIndex(w *world, spec batchv1.JobSpec, steps ...string) {
	w.t.Helper()
	spec.Template.Spec = w.pod("", steps...).Spec
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{fieldEnv("INDEX", "metadata.labels['"+batchv1.JobCompletionIndexAnnotation+"']")}
	got(jobAPI(w).Create(w.ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "j"}, Spec: spec}, metav1.CreateOptions{})).must(w.t)
}

func TestASuccessPolicyEndsAJobEarly(t *testing.T) {
	w := newWorld(t)
	spec := indexedSpec(2)
	spec.SuccessPolicy = &batchv1.SuccessPolicy{Rules: []batchv1.SuccessPolicyRule{{SucceededIndexes: new("0")}}}
	startJobByIndex(w, spec, "write=/dev/termination-log,0", "expect=/dev/termination-log,$(INDEX)", "exit=0")
	same(t, "the indexes", awaitJob(w, batchv1.JobComplete, batchv1.JobReasonSuccessPolicy).CompletedIndexes, "0")
}

func TestAnIndexedJobCanBeMadeSmaller(t *testing.T) {
	w := newWorld(t)
	startJob(w, indexedSpec(3))
	until(w, jobAPI(w), "j", "has three pods", func(j *batchv1.Job) bool { return j.Status.Active == 3 })
	last := listPods(w)[2].Name
	w.kind("batch/v1 Job").patch("j", `{"spec":{"completions":2,"parallelism":2}}`).must(t)
	untilGone(w, w.podAPI(), last)
	same(t, "the pods", len(listPods(w)), 2)
}

func TestAFailurePolicyFailsAJobAtOnce(t *testing.T) {
	w := newWorld(t)
	startJob(w, batchv1.JobSpec{PodFailurePolicy: exitRule(batchv1.PodFailurePolicyActionFailJob, 3)}, "exit=3")
	same(t, "failed", awaitJob(w, batchv1.JobFailed, batchv1.JobReasonPodFailurePolicy).Failed, 1)
}

func TestAFailurePolicyCanIgnoreAFailure(t *testing.T) {
	w := newWorld(t)
	w.createClaim(claimOf("c", "standard", "1Mi"))
	spec := batchv1.JobSpec{BackoffLimit: new(int32(0)), PodFailurePolicy: exitRule(batchv1.PodFailurePolicyActionIgnore, 1)}
	spec.Template.Spec = withClaim(w.pod("", "fail-once=/data/tried", "exit=0"), "c").Spec
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	got(jobAPI(w).Create(w.ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "j"}, Spec: spec}, metav1.CreateOptions{})).must(t)
	same(t, "failed", awaitJob(w, batchv1.JobComplete, batchv1.JobReasonCompletionsReached).Failed, 0)
	same(t, "the pods", len(listPods(w)), 2)
}

func TestAJobThatIsManagedElsewhereIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	jobs := w.kind("batch/v1 Job")
	jobs.create(`{metadata: {name: foreign}, spec: {managedBy: example.com/queue, ` + onceOnly + `}}`).must(t)
	// A later Job runs to its end, so the controller has had its turn with the first.
	startJob(w, batchv1.JobSpec{}, "exit=0")
	awaitJob(w, batchv1.JobComplete, batchv1.JobReasonCompletionsReached)
	same(t, "its status, and all pods", []any{at(jobs.get("foreign").must(t), "status"), len(listPods(w))}, []any{"{}", 1})
}

func TestAJobsStatusMustBeOneThatItsControllerCouldWrite(t *testing.T) {
	jobs := newWorld(t).kind("batch/v1 Job")
	jobs.create(`{metadata: {name: j}, spec: {managedBy: example.com/queue, ` + onceOnly + `}}`).must(t)
	jobs.patch("j", `{"status":{"conditions":[{"type":"Complete","status":"True"}]}}`, "status").names(t, "status.completionTime")
	jobs.patch("j", `{"status":{"active":1,"ready":2}}`, "status").names(t, "status.ready")
}

func TestJobsCanBeSelectedByTheirSuccesses(t *testing.T) {
	w := newWorld(t)
	startJob(w, batchv1.JobSpec{}, "exit=0")
	awaitJob(w, batchv1.JobComplete, batchv1.JobReasonCompletionsReached)
	for selector, want := range map[string]int{"status.successful=1": 1, "status.successful=0": 0} {
		same(t, selector, len(got(jobAPI(w).List(w.ctx, metav1.ListOptions{FieldSelector: selector})).must(t).Items), want)
	}
}

// startCronJob creates the CronJob "c", which is due within a second.
func startCronJob(w *world, shape func(*batchv1.CronJobSpec), steps ...string) {
	w.t.Helper()
	spec := batchv1.CronJobSpec{Schedule: "@every 1s"}
	spec.JobTemplate.Spec.Template.Spec = w.pod("", steps...).Spec
	spec.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	shape(&spec)
	got(w.client.BatchV1().CronJobs(w.ns).Create(w.ctx, &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "c"}, Spec: spec}, metav1.CreateOptions{})).must(w.t)
}

func awaitCronJob(w *world, what string, holds func(batchv1.CronJobStatus) bool) batchv1.CronJobStatus {
	w.t.Helper()
	return until(w, w.client.BatchV1().CronJobs(w.ns), "c", what, func(c *batchv1.CronJob) bool { return holds(c.Status) }).Status
}

func TestACronJobRunsAJobAndRecordsItsSuccess(t *testing.T) {
	w := newWorld(t)
	startCronJob(w, func(*batchv1.CronJobSpec) {}, "exit=0")
	awaitCronJob(w, "has succeeded", func(s batchv1.CronJobStatus) bool { return s.LastSuccessfulTime != nil && s.LastScheduleTime != nil })
	job := got(jobAPI(w).List(w.ctx, metav1.ListOptions{})).must(t).Items[0]
	due := got(time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])).must(t)
	same(t, "its name and owner", []string{job.Name, job.OwnerReferences[0].Kind}, []string{fmt.Sprint("c-", due.Unix()/60), "CronJob"})
}

func TestACronJobWaitsWhileSuspendedAndThenListsItsActiveJob(t *testing.T) {
	w := newWorld(t)
	startCronJob(w, func(s *batchv1.CronJobSpec) { s.Suspend, s.ConcurrencyPolicy = new(true), batchv1.ForbidConcurrent })
	created := w.kind("batch/v1 CronJob").get("c").must(t).GetCreationTimestamp()
	w.eventually("it would have been due", func() error {
		return map[bool]error{true: errors.New("not yet")}[time.Since(created.Time) < 2*time.Second]
	})
	same(t, "its status while suspended", at(w.kind("batch/v1 CronJob").patch("c", `{"spec":{"suspend":false}}`).must(t), "status"), "{}")
	active := awaitCronJob(w, "has an active Job", func(s batchv1.CronJobStatus) bool { return len(s.Active) == 1 }).Active[0]
	got(jobAPI(w).Get(w.ctx, active.Name, metav1.GetOptions{})).must(t)
}

func TestACronJobDeletesJobsBeyondItsHistory(t *testing.T) {
	w := newWorld(t)
	startCronJob(w, func(s *batchv1.CronJobSpec) { s.SuccessfulJobsHistoryLimit = new(int32(0)) }, "say=running")
	job := awaitCronJob(w, "has an active Job", func(s batchv1.CronJobStatus) bool { return len(s.Active) > 0 }).Active[0].Name
	w.kind("batch/v1 CronJob").patch("c", `{"spec":{"suspend":true,"failedJobsHistoryLimit":0}}`).must(t)
	w.kind("batch/v1 Job").patch(job, `{"spec":{"activeDeadlineSeconds":1}}`).must(t)
	untilGone(w, jobAPI(w), job)
}
