package workload

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/indexes"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

func (p *jobSync) indexed() bool { return *p.job.Spec.CompletionMode == batchv1.IndexedCompletion }

// indexOf returns a pod's completion index, or -1 if it has none.
func indexOf(pod *corev1.Pod) int {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	if err != nil {
		return -1
	}
	return index
}

// indexSet reads a list of indexes. Those that the Job no longer has, since it has been made smaller, are left out.
func (p *jobSync) indexSet(text string) sets.Set[int] {
	list, _ := indexes.Parse(text, math.MaxInt32) // Validation has checked it.
	set := list.Set()
	maps.DeleteFunc(set, func(index int, _ sets.Empty) bool { return index >= int(*p.job.Spec.Completions) })
	return set
}

// endedIndexes returns the indexes that have succeeded, or have failed for good.
func (p *jobSync) endedIndexes() sets.Set[int] {
	return p.indexSet(p.job.Status.CompletedIndexes).Union(p.indexSet(ptr.Deref(p.job.Status.FailedIndexes, "")))
}

// noteIndexes records in the status the indexes that the given pods have ended.
func (p *jobSync) noteIndexes(ended []*corev1.Pod) {
	status, limit := &p.job.Status, p.job.Spec.BackoffLimitPerIndex
	completed, failed := p.indexSet(status.CompletedIndexes), p.indexSet(ptr.Deref(status.FailedIndexes, ""))
	for _, pod := range ended {
		switch index := indexOf(pod); {
		case index < 0 || index >= int(*p.job.Spec.Completions) || completed.Has(index) || failed.Has(index):
		case pod.Status.Phase == corev1.PodSucceeded:
			completed.Insert(index)
		case limit != nil && (p.failuresOf(index) > *limit || p.failureAction(pod) == batchv1.PodFailurePolicyActionFailIndex):
			failed.Insert(index)
		}
	}
	if status.CompletedIndexes, status.Succeeded = indexes.Format(completed), int32(len(completed)); limit != nil {
		status.FailedIndexes = new(indexes.Format(failed))
	}
}

// failuresOf returns how often an index has failed. Each pod carries the count from before it was made.
func (p *jobSync) failuresOf(index int) (most int32) {
	for _, pod := range only(p.pods, func(pod *corev1.Pod) bool { return indexOf(pod) == index }) {
		failures, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation]) // It is 0 if missing.
		if !active(pod) && pod.Status.Phase != corev1.PodSucceeded && p.failureAction(pod) != batchv1.PodFailurePolicyActionIgnore {
			failures++
		}
		most = max(most, int32(failures))
	}
	return most
}

// nextIndexes returns up to n indexes that need a pod, lowest first.
func (p *jobSync) nextIndexes(n int32) (next []int) {
	taken := p.endedIndexes()
	for _, pod := range p.pods {
		if active(pod) || !podstate.Finished(pod) && *p.job.Spec.PodReplacementPolicy == batchv1.Failed {
			taken.Insert(indexOf(pod))
		}
	}
	for index := 0; index < int(*p.job.Spec.Completions) && len(next) < int(n); index++ {
		if !taken.Has(index) {
			next = append(next, index)
		}
	}
	return next
}

// indexedTemplate returns the template of the pod for one index, which it is told in four ways.
func (p *jobSync) indexedTemplate(index int) *corev1.PodTemplateSpec {
	template, own := p.job.Spec.Template.DeepCopy(), labels.Set{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)}
	template.Labels, template.Annotations = labels.Merge(template.Labels, own), labels.Merge(template.Annotations, own)
	if p.job.Spec.BackoffLimitPerIndex != nil {
		template.Annotations[batchv1.JobIndexFailureCountAnnotation] = fmt.Sprint(p.failuresOf(index))
	}
	template.Spec.Hostname = fmt.Sprintf("%s-%d", p.job.Name, index)
	template.GenerateName = template.Spec.Hostname + "-"
	variable := corev1.EnvVar{Name: "JOB_COMPLETION_INDEX", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']"},
	}}
	for _, c := range podspec.Containers(&template.Spec) {
		if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
			c.Env = append(c.Env, variable)
		}
	}
	return template
}

// indexedOutcome returns the condition, and its reason, that an Indexed Job's indexes call for, if any.
func (p *jobSync) indexedOutcome() (batchv1.JobConditionType, string) {
	spec := &p.job.Spec
	completed, failed := p.indexSet(p.job.Status.CompletedIndexes), int32(len(p.indexSet(ptr.Deref(p.job.Status.FailedIndexes, ""))))
	switch {
	case failed > ptr.Deref(spec.MaxFailedIndexes, failed):
		return batchv1.JobFailureTarget, batchv1.JobReasonMaxFailedIndexesExceeded
	case failed > 0 && failed+int32(len(completed)) >= *spec.Completions:
		return batchv1.JobFailureTarget, batchv1.JobReasonFailedIndexes
	}
	for _, rule := range ptr.Deref(spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		counted, needed := completed, int32(0)
		if rule.SucceededIndexes != nil {
			named := p.indexSet(*rule.SucceededIndexes)
			counted, needed = completed.Intersection(named), int32(len(named))
		}
		if len(counted) > 0 && int32(len(counted)) >= ptr.Deref(rule.SucceededCount, needed) {
			return batchv1.JobSuccessCriteriaMet, batchv1.JobReasonSuccessPolicy
		}
	}
	return "", ""
}

// failureAction returns what the Job's pod failure policy says about a pod that has failed.
func (p *jobSync) failureAction(pod *corev1.Pod) batchv1.PodFailurePolicyAction {
	for _, rule := range ptr.Deref(p.job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		exited := func(c corev1.ContainerStatus) bool {
			codes, end := rule.OnExitCodes, c.State.Terminated
			return codes != nil && end != nil && end.ExitCode != 0 && ptr.Deref(codes.ContainerName, c.Name) == c.Name &&
				slices.Contains(codes.Values, end.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		}
		named := func(c corev1.PodCondition) bool {
			return slices.Contains(rule.OnPodConditions, batchv1.PodFailurePolicyOnPodConditionsPattern{Type: c.Type, Status: c.Status})
		}
		if slices.ContainsFunc(slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses), exited) || slices.ContainsFunc(pod.Status.Conditions, named) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
