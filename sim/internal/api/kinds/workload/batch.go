package workload

import (
	"fmt"
	"maps"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

// BatchGroup returns the rules of the API group batch.
func BatchGroup() rules.Group {
	return rules.Group{Types: batchTypes, Kinds: rules.Kinds{"cronjobs.batch": cronJobRules(), "jobs.batch": jobRules()}}
}

type job = *batchv1.Job

func jobRules() rules.Kind[job] {
	return rules.Kind[job]{
		InAll:          true,
		Generation:     true,
		Create:         generateJobSelector,
		ValidateCreate: checkGeneratedSelector,
		ValidateUpdate: validateJobUpdate,
		ValidateStatus: validateJobStatus,
		Fields:         func(j job) fields.Set { return fields.Set{"status.successful": fmt.Sprint(j.Status.Succeeded)} },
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

// jobLabels returns the labels that tie a Job's pods to it.
func jobLabels(j job) labels.Set {
	return labels.Set{batchv1.ControllerUidLabel: string(j.UID), "controller-uid": string(j.UID), batchv1.JobNameLabel: j.Name, "job-name": j.Name}
}

func generateJobSelector(j job) {
	if *j.Spec.ManualSelector {
		return
	}
	if j.Spec.Template.Labels == nil {
		j.Spec.Template.Labels = map[string]string{}
	}
	// The map is changed in place, since a Job with no labels of its own shares it.
	maps.Copy(j.Spec.Template.Labels, labels.Merge(jobLabels(j), j.Spec.Template.Labels))
	check.Default(&j.Spec.Selector, &metav1.LabelSelector{})
	j.Spec.Selector.MatchLabels = labels.Merge(labels.Set{batchv1.ControllerUidLabel: string(j.UID)}, j.Spec.Selector.MatchLabels)
}

func checkGeneratedSelector(f check.Field, j job) {
	if *j.Spec.ManualSelector {
		return
	}
	for key, want := range jobLabels(j) {
		f.At("spec.template.metadata.labels").Key(key).Want(j.Spec.Template.Labels[key] == want, j.Spec.Template.Labels, fmt.Sprintf("must be '%s'", want))
	}
	if selector, err := metav1.LabelSelectorAsSelector(j.Spec.Selector); err == nil {
		f.At("spec.selector").Want(selector.Matches(jobLabels(j)), j.Spec.Selector, "`selector` not auto-generated")
	}
}

func cronJobRules() rules.Kind[*batchv1.CronJob] {
	type cronJob = *batchv1.CronJob
	return rules.Kind[cronJob]{
		ShortNames: []string{"cj"},
		InAll:      true,
		Generation: true,
		// The names of its Jobs are 11 characters longer, and must fit in a label.
		ValidateCreate: func(f check.Field, c cronJob) { f.At("metadata.name").Is(c.Name, check.MaxLength(52)) },
		Columns: []rules.Column[cronJob]{
			rules.Col("Schedule", func(c cronJob) string { return c.Spec.Schedule }),
			rules.Col("Suspend", func(c cronJob) string { return strconv.FormatBool(*c.Spec.Suspend) }),
			rules.Col("Active", func(c cronJob) string { return fmt.Sprint(len(c.Status.Active)) }),
			rules.Age[cronJob](),
		},
	}
}
