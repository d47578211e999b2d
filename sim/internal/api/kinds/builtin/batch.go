package builtin

import (
	"fmt"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func batchGroup() rules.Table {
	return rules.Table{
		"cronjobs.batch": rules.StoredWorkload("cj"),
		"jobs.batch":     jobRules(),
	}
}

type job = *batchv1.Job

func jobRules() rules.Kind[job] {
	return rules.Kind[job]{
		InAll:      true,
		Generation: true,
		Defaults:   defaultJob,
		Create:     generateJobSelector,
		Validate:   validateJob,
		ValidateUpdate: func(j, old job) field.ErrorList {
			var p rules.Problems
			p.Immutable(rules.Spec.Child("selector"), j.Spec.Selector, old.Spec.Selector)
			p.Immutable(rules.Spec.Child("completions"), j.Spec.Completions, old.Spec.Completions)
			p.Immutable(rules.Spec.Child("template"), j.Spec.Template, old.Spec.Template)
			return p.List
		},
		Columns: []rules.Column[job]{
			rules.Col("Status", func(j job) string {
				status := "Running"
				for _, c := range j.Status.Conditions {
					if c.Status == corev1.ConditionTrue {
						status = string(c.Type)
					}
				}
				return status
			}),
			rules.Col("Completions", func(j job) string { return fmt.Sprintf("%d/%d", j.Status.Succeeded, ptr.Deref(j.Spec.Completions, 1)) }),
			rules.Age[job](),
			rules.Wide("Images", func(j job) string { return podspec.ImagesCell(&j.Spec.Template) }),
		},
		Adjust: func(r *kinds.Resource) { r.Deletion.OrphansByDefault = true },
	}
}

func defaultJob(j job) {
	if j.Spec.Parallelism == nil {
		rules.Default(&j.Spec.Completions, new(int32(1)))
	}
	rules.Default(&j.Spec.Parallelism, new(int32(1)))
	rules.Default(&j.Spec.BackoffLimit, new(int32(6)))
	rules.Default(&j.Spec.CompletionMode, new(batchv1.NonIndexedCompletion))
	rules.Default(&j.Spec.Suspend, new(false))
	rules.Default(&j.Spec.ManualSelector, new(false))
	if j.Spec.PodFailurePolicy != nil {
		rules.Default(&j.Spec.PodReplacementPolicy, new(batchv1.Failed))
	}
	rules.Default(&j.Spec.PodReplacementPolicy, new(batchv1.TerminatingOrFailed))
	if len(j.Labels) == 0 {
		j.Labels = maps.Clone(j.Spec.Template.Labels)
	}
	podspec.Default(&j.Spec.Template.Spec)
}

func generateJobSelector(j job) {
	if *j.Spec.ManualSelector {
		return
	}
	uid := string(j.UID)
	j.Spec.Template.Labels = labels.Merge(labels.Set{
		batchv1.ControllerUidLabel: uid, "controller-uid": uid,
		batchv1.JobNameLabel: j.Name, "job-name": j.Name,
	}, j.Spec.Template.Labels)
	rules.Default(&j.Spec.Selector, &metav1.LabelSelector{})
	j.Spec.Selector.MatchLabels = labels.Merge(j.Spec.Selector.MatchLabels, labels.Set{batchv1.ControllerUidLabel: uid})
}

func validateJob(j job) field.ErrorList {
	var p rules.Problems
	p.NonNegative(rules.Spec.Child("parallelism"), j.Spec.Parallelism)
	p.NonNegative(rules.Spec.Child("completions"), j.Spec.Completions)
	p.NonNegative(rules.Spec.Child("backoffLimit"), j.Spec.BackoffLimit)
	p.NonNegative(rules.Spec.Child("ttlSecondsAfterFinished"), j.Spec.TTLSecondsAfterFinished)
	podspec.CheckTemplate(&p, &j.Spec.Template, j.Spec.Selector, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	if *j.Spec.CompletionMode != batchv1.NonIndexedCompletion {
		p.Add(field.Forbidden(rules.Spec.Child("completionMode"), "not simulated: indexed Jobs"))
	}
	if j.Spec.PodFailurePolicy != nil {
		p.Add(field.Forbidden(rules.Spec.Child("podFailurePolicy"), "not simulated: pod failure policies"))
	}
	return p.List
}
