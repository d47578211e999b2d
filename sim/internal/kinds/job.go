package kinds

import (
	"fmt"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

type job = *batchv1.Job

func jobRules() rules[job] {
	return rules[job]{
		inAll:      true,
		generation: true,
		defaults:   defaultJob,
		create:     generateJobSelector,
		validate:   validateJob,
		validateUpdate: func(j, old job) field.ErrorList {
			var p problems
			p.immutable(specPath.Child("selector"), j.Spec.Selector, old.Spec.Selector)
			p.immutable(specPath.Child("completions"), j.Spec.Completions, old.Spec.Completions)
			p.immutable(specPath.Child("template"), j.Spec.Template, old.Spec.Template)
			return p.list
		},
		columns: []column[job]{
			col("Status", func(j job) string {
				status := "Running"
				for _, c := range j.Status.Conditions {
					if c.Status == corev1.ConditionTrue {
						status = string(c.Type)
					}
				}
				return status
			}),
			col("Completions", func(j job) string { return fmt.Sprintf("%d/%d", j.Status.Succeeded, ptr.Deref(j.Spec.Completions, 1)) }),
			ageColumn[job](),
			wide("Images", func(j job) string { return imagesCell(&j.Spec.Template) }),
		},
		adjust: func(r *Resource) { r.Deletion.OrphansByDefault = true },
	}
}

func defaultJob(j job) {
	if j.Spec.Parallelism == nil {
		setDefault(&j.Spec.Completions, new(int32(1)))
	}
	setDefault(&j.Spec.Parallelism, new(int32(1)))
	setDefault(&j.Spec.BackoffLimit, new(int32(6)))
	setDefault(&j.Spec.CompletionMode, new(batchv1.NonIndexedCompletion))
	setDefault(&j.Spec.Suspend, new(false))
	setDefault(&j.Spec.ManualSelector, new(false))
	if j.Spec.PodFailurePolicy != nil {
		setDefault(&j.Spec.PodReplacementPolicy, new(batchv1.Failed))
	}
	setDefault(&j.Spec.PodReplacementPolicy, new(batchv1.TerminatingOrFailed))
	if len(j.Labels) == 0 {
		j.Labels = maps.Clone(j.Spec.Template.Labels)
	}
	defaultPodSpec(&j.Spec.Template.Spec)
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
	setDefault(&j.Spec.Selector, &metav1.LabelSelector{})
	j.Spec.Selector.MatchLabels = labels.Merge(j.Spec.Selector.MatchLabels, labels.Set{batchv1.ControllerUidLabel: uid})
}

func validateJob(j job) field.ErrorList {
	var p problems
	p.nonNegative(specPath.Child("parallelism"), j.Spec.Parallelism)
	p.nonNegative(specPath.Child("completions"), j.Spec.Completions)
	p.nonNegative(specPath.Child("backoffLimit"), j.Spec.BackoffLimit)
	p.nonNegative(specPath.Child("ttlSecondsAfterFinished"), j.Spec.TTLSecondsAfterFinished)
	p.podTemplate(&j.Spec.Template, j.Spec.Selector, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	if *j.Spec.CompletionMode != batchv1.NonIndexedCompletion {
		p.add(field.Forbidden(specPath.Child("completionMode"), "not simulated: indexed Jobs"))
	}
	if j.Spec.PodFailurePolicy != nil {
		p.add(field.Forbidden(specPath.Child("podFailurePolicy"), "not simulated: pod failure policies"))
	}
	return p.list
}

func budgetRules() rules[*policyv1.PodDisruptionBudget] {
	type budget = *policyv1.PodDisruptionBudget
	bound := func(value *intstr.IntOrString) string {
		if value == nil {
			return "N/A"
		}
		return value.String()
	}
	return rules[budget]{
		shortNames: []string{"pdb"},
		generation: true,
		versioned:  true,
		validate: func(b budget) field.ErrorList {
			var p problems
			if b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
				p.invalid(specPath, b.Spec, "minAvailable and maxUnavailable cannot be both set")
			}
			p.countOrPercent(specPath.Child("minAvailable"), b.Spec.MinAvailable)
			p.countOrPercent(specPath.Child("maxUnavailable"), b.Spec.MaxUnavailable)
			p.add(metavalidation.ValidateLabelSelector(b.Spec.Selector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("selector"))...)
			return p.list
		},
		columns: []column[budget]{
			col("Min Available", func(b budget) string { return bound(b.Spec.MinAvailable) }),
			col("Max Unavailable", func(b budget) string { return bound(b.Spec.MaxUnavailable) }),
			col("Allowed Disruptions", func(b budget) string { return fmt.Sprint(b.Status.DisruptionsAllowed) }),
			ageColumn[budget](),
		},
	}
}
