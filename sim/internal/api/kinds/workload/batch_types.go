package workload

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/indexes"
)

var batchTypes = []check.Entry{
	check.Type[batchv1.Job]{Default: defaultJob, Check: func(f check.Field, j *batchv1.Job) { checkSelects(f.At("spec"), &j.Spec.Template, j.Spec.Selector) }},
	check.Type[batchv1.JobSpec]{Check: checkJobSpec, Fields: check.Counters(check.Fields{
		"completionMode":       check.OneOf("NonIndexed", "Indexed"),
		"managedBy":            check.All(check.DomainPrefixedPath, check.MaxLength(63)),
		"podReplacementPolicy": check.OneOf("Failed", "TerminatingOrFailed"),
	}, "parallelism", "completions", "activeDeadlineSeconds", "backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes", "ttlSecondsAfterFinished")},
	check.Type[batchv1.PodFailurePolicyRule]{
		Fields: check.Fields{"action": check.OneOf("Count", "FailIndex", "FailJob", "Ignore").Required()},
		Check: func(f check.Field, r *batchv1.PodFailurePolicyRule) {
			f.Want((r.OnExitCodes == nil) != (len(r.OnPodConditions) == 0), "", "exactly one of onExitCodes and onPodConditions is required")
		},
	},
	check.Type[batchv1.PodFailurePolicyOnExitCodesRequirement]{
		Fields: check.Fields{"operator": check.OneOf("In", "NotIn").Required(), "values": check.Required},
		Check: func(f check.Field, r *batchv1.PodFailurePolicyOnExitCodesRequirement) {
			f.At("values").Want(slices.IsSorted(r.Values), r.Values, "must be ordered")
			seen := sets.New[string]()
			for i, code := range r.Values {
				f.At("values").Index(i).Unique(fmt.Sprint(code), seen)
				f.At("values").Index(i).Want(code != 0 || r.Operator != batchv1.PodFailurePolicyOnExitCodesOpIn, code, "must not be 0 for the In operator")
			}
		},
	},
	check.Type[batchv1.PodFailurePolicyOnPodConditionsPattern]{
		Fields: check.Fields{"type": check.QualifiedName.Required(), "status": check.OneOf("False", "True", "Unknown").Required()},
	},
	check.Type[batchv1.SuccessPolicy]{Fields: check.Fields{"rules": check.Required}},
	check.Type[batchv1.SuccessPolicyRule]{Fields: check.Counters(check.Fields{}, "succeededCount"), Check: func(f check.Field, r *batchv1.SuccessPolicyRule) {
		f.Require(r.SucceededCount != nil || r.SucceededIndexes != nil, "at least one of succeededCount or succeededIndexes must be specified")
	}},
	check.Type[batchv1.JobStatus]{Fields: check.Counters(check.Fields{}, "active", "succeeded", "failed", "ready", "terminating")},

	check.Type[batchv1.CronJobSpec]{
		Default: func(s *batchv1.CronJobSpec) {
			check.Default(&s.ConcurrencyPolicy, batchv1.AllowConcurrent)
			check.Default(&s.Suspend, new(false))
			check.Default(&s.SuccessfulJobsHistoryLimit, new(int32(3)))
			check.Default(&s.FailedJobsHistoryLimit, new(int32(1)))
		},
		Fields: check.Counters(check.Fields{
			"concurrencyPolicy": check.OneOf("Allow", "Forbid", "Replace"),
			"schedule":          check.Text(scheduleProblems).Required(),
			"timeZone": check.Matches(func(zone string) bool {
				_, err := time.LoadLocation(zone)
				return err == nil && zone != "" && !strings.EqualFold(zone, "Local")
			}, "must be a time zone of the IANA database"),
		}, "startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"),
		Check: func(f check.Field, s *batchv1.CronJobSpec) {
			spec := s.JobTemplate.Spec
			f.At("jobTemplate.spec.selector").Want(spec.Selector == nil, spec.Selector, "`selector` will be auto-generated")
			f.At("jobTemplate.spec.manualSelector").Want(!ptr.Deref(spec.ManualSelector, false), true, "must be false")
		},
	},
}

func scheduleProblems(schedule string) []string {
	if strings.Contains(schedule, "TZ") {
		return []string{"cannot use TZ or CRON_TZ in schedule, use timeZone field instead"}
	}
	if _, err := cron.ParseStandard(schedule); err != nil {
		return []string{err.Error()}
	}
	return nil
}

func defaultJob(j *batchv1.Job) {
	spec := &j.Spec
	if spec.Parallelism == nil {
		check.Default(&spec.Completions, new(int32(1)))
	}
	check.Default(&spec.Parallelism, new(int32(1)))
	if spec.BackoffLimitPerIndex != nil {
		check.Default(&spec.BackoffLimit, new(int32(math.MaxInt32)))
	}
	check.Default(&spec.BackoffLimit, new(int32(6)))
	check.Default(&spec.CompletionMode, new(batchv1.NonIndexedCompletion))
	check.Default(&spec.Suspend, new(false))
	check.Default(&spec.ManualSelector, new(false))
	if spec.PodFailurePolicy != nil {
		check.Default(&spec.PodReplacementPolicy, new(batchv1.Failed))
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				check.Default(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	check.Default(&spec.PodReplacementPolicy, new(batchv1.TerminatingOrFailed))
	if len(j.Labels) == 0 {
		j.Labels = spec.Template.Labels
	}
}

func indexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func checkJobSpec(f check.Field, spec *batchv1.JobSpec) {
	restart := spec.Template.Spec.RestartPolicy
	f.At("template.spec.restartPolicy").Is(restart, check.OneOf("OnFailure", "Never"))
	f.At("backoffLimitPerIndex").Require(spec.MaxFailedIndexes == nil || spec.BackoffLimitPerIndex != nil, "when maxFailedIndexes is specified")
	if indexed(spec) {
		f.At("completions").Require(spec.Completions != nil, "when completion mode is Indexed")
		f.At("parallelism").Is(spec.Parallelism, check.Between(0, 100_000))
		f.At("maxFailedIndexes").Is(spec.MaxFailedIndexes, check.Between(0, int64(ptr.Deref(spec.Completions, math.MaxInt32))))
	} else if ptr.Deref(spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.NonIndexedCompletion {
		const why = "requires indexed completion mode"
		f.At("backoffLimitPerIndex").Forbid(spec.BackoffLimitPerIndex != nil, why)
		f.At("maxFailedIndexes").Forbid(spec.MaxFailedIndexes != nil, why)
	}
	f.At("successPolicy").Forbid(spec.SuccessPolicy != nil && !indexed(spec), "requires indexed completion mode")
	if spec.SuccessPolicy != nil && indexed(spec) && spec.Completions != nil {
		for i, rule := range spec.SuccessPolicy.Rules {
			at, most := f.At("successPolicy.rules").Index(i), int(*spec.Completions)
			if rule.SucceededIndexes != nil {
				most = checkIndexes(at.At("succeededIndexes"), *rule.SucceededIndexes, most)
			}
			at.At("succeededCount").Is(rule.SucceededCount, check.Between(0, int64(most)))
		}
	}
	if spec.PodFailurePolicy == nil {
		return
	}
	f.At("template.spec.restartPolicy").Want(restart != corev1.RestartPolicyOnFailure, restart, `only "Never" is supported when podFailurePolicy is specified`)
	f.At("podReplacementPolicy").Is(spec.PodReplacementPolicy, check.OneOf("Failed"))
	var containers []string
	for _, c := range podspec.Containers(&spec.Template.Spec) {
		containers = append(containers, c.Name)
	}
	for i, rule := range spec.PodFailurePolicy.Rules {
		at := f.At("podFailurePolicy.rules").Index(i)
		at.At("action").Want(rule.Action != batchv1.PodFailurePolicyActionFailIndex || spec.BackoffLimitPerIndex != nil, rule.Action, "requires the backoffLimitPerIndex to be set")
		if rule.OnExitCodes != nil {
			at.At("onExitCodes.containerName").Is(rule.OnExitCodes.ContainerName, check.OneOf(containers...))
		}
	}
}

// checkIndexes checks a list of completion indexes, and returns how many it has, or 0 if it is not valid.
func checkIndexes(f check.Field, text string, completions int) int {
	list, err := indexes.Parse(text, completions)
	if err != nil {
		f.Invalid(text, err.Error())
		return 0
	}
	return list.Len()
}

func validateJobUpdate(f check.Field, j, old job) {
	spec, at := &j.Spec, f.At("spec")
	// An Indexed Job may be resized, if its parallelism and completions stay equal.
	if !indexed(spec) || !ptr.Equal(spec.Completions, spec.Parallelism) {
		at.At("completions").Immutable(spec.Completions, old.Spec.Completions)
	}
	// A Job that has never started may still be told where to run.
	allowed := old.Spec.Template
	if *old.Spec.Suspend && old.Status.StartTime == nil {
		now := spec.Template
		allowed.Labels, allowed.Annotations = now.Labels, now.Annotations
		allowed.Spec.NodeSelector, allowed.Spec.Tolerations, allowed.Spec.SchedulingGates = now.Spec.NodeSelector, now.Spec.Tolerations, now.Spec.SchedulingGates
		affinity := ptr.Deref(allowed.Spec.Affinity, corev1.Affinity{})
		affinity.NodeAffinity = ptr.Deref(now.Spec.Affinity, corev1.Affinity{}).NodeAffinity
		if allowed.Spec.Affinity = &affinity; now.Spec.Affinity == nil && affinity == (corev1.Affinity{}) {
			allowed.Spec.Affinity = nil
		}
	}
	at.At("template").Immutable(spec.Template, allowed)
	at.At("selector").Immutable(spec.Selector, old.Spec.Selector)
	at.At("completionMode").Immutable(spec.CompletionMode, old.Spec.CompletionMode)
	at.At("podFailurePolicy").Immutable(spec.PodFailurePolicy, old.Spec.PodFailurePolicy)
	at.At("successPolicy").Immutable(spec.SuccessPolicy, old.Spec.SuccessPolicy)
	at.At("backoffLimitPerIndex").Immutable(spec.BackoffLimitPerIndex, old.Spec.BackoffLimitPerIndex)
	at.At("managedBy").Immutable(spec.ManagedBy, old.Spec.ManagedBy)
	checkGeneratedSelector(f, j)
}

func validateJobStatus(f check.Field, j, old job) {
	s, before, at := &j.Status, &old.Status, f.At("status")
	is := func(s *batchv1.JobStatus, kind batchv1.JobConditionType) bool {
		return slices.ContainsFunc(s.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	}
	complete, failed := is(s, batchv1.JobComplete), is(s, batchv1.JobFailed)
	succeeding, failing := is(s, batchv1.JobSuccessCriteriaMet), is(s, batchv1.JobFailureTarget)
	conditions := at.At("conditions")
	conditions.Want(!complete || succeeding, "", "cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	conditions.Want(!failed || failing, "", "cannot set Failed=True condition without the FailureTarget=true condition")
	conditions.Want(!complete && !succeeding || !failed && !failing, "", "a Job cannot both succeed and fail")
	for _, kind := range []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet} {
		conditions.Want(is(s, kind) || !is(before, kind), "", fmt.Sprintf("cannot disable the terminal %s=True condition", kind))
	}
	at.At("completionTime").Want(complete == (s.CompletionTime != nil), s.CompletionTime, "must be set for a Job that has the Complete=True condition, and for no other")
	at.At("completionTime").Want(s.CompletionTime == nil || s.StartTime == nil || !s.CompletionTime.Before(s.StartTime), s.CompletionTime, "must be equal to or after `startTime`")
	if before.CompletionTime != nil {
		at.At("completionTime").Immutable(s.CompletionTime, before.CompletionTime)
	}
	if before.StartTime != nil && !*j.Spec.Suspend && !is(before, batchv1.JobSuspended) {
		at.At("startTime").Immutable(s.StartTime, before.StartTime)
	}
	if complete || failed {
		uncounted := ptr.Deref(s.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
		at.At("startTime").Require(s.StartTime != nil, "startTime is required for finished job")
		at.At("active").Want(s.Active <= 0, s.Active, "active>0 is invalid for finished job")
		at.At("terminating").Want(ptr.Deref(s.Terminating, 0) <= 0, s.Terminating, "terminating>0 is invalid for finished job")
		at.At("uncountedTerminatedPods").Want(uncounted.Size() == 0, uncounted, "must be empty for finished job")
	}
	at.At("ready").Want(s.Ready == nil || *s.Ready <= s.Active, s.Ready, "cannot set more ready pods than active")
	at.At("failed").Want(s.Failed >= before.Failed, s.Failed, "cannot decrease the failed counter")
	at.At("succeeded").Want(s.Succeeded >= before.Succeeded || indexed(&j.Spec) && ptr.Equal(j.Spec.Completions, j.Spec.Parallelism), s.Succeeded, "cannot decrease the succeeded counter")
	at.At("completedIndexes").Want(s.CompletedIndexes == "" || indexed(&j.Spec), s.CompletedIndexes, "cannot set non-empty completedIndexes when non-indexed completion mode")
	at.At("failedIndexes").Want(s.FailedIndexes == nil || j.Spec.BackoffLimitPerIndex != nil, s.FailedIndexes, "cannot set non-null failedIndexes when backoffLimitPerIndex is null")
	if completions := int(ptr.Deref(j.Spec.Completions, math.MaxInt32)); s.CompletedIndexes != before.CompletedIndexes || !ptr.Equal(s.FailedIndexes, before.FailedIndexes) {
		checkIndexes(at.At("completedIndexes"), s.CompletedIndexes, completions)
		checkIndexes(at.At("failedIndexes"), ptr.Deref(s.FailedIndexes, ""), completions)
	}
}
