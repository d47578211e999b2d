// Package workload has the defaults, validation and table columns of the API groups apps and batch, whose kinds run pods
// from a template.
package workload

import (
	"fmt"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

// AppsGroup returns the rules of the API group apps.
func AppsGroup() rules.Group {
	return rules.Group{Types: appsTypes, Kinds: rules.Kinds{
		"controllerrevisions.apps": rules.Kind[*appsv1.ControllerRevision]{
			ValidateUpdate: func(f check.Field, r, old *appsv1.ControllerRevision) { f.At("data").Immutable(r.Data, old.Data) },
		},
		"daemonsets.apps":   daemonSetRules(),
		"deployments.apps":  deploymentRules(),
		"replicasets.apps":  replicaSetRules(),
		"statefulsets.apps": statefulSetRules(),
	}}
}

func scalable(r *kinds.Resource) {
	r.Scale = &kinds.ScalePaths{
		Spec:     []string{"spec", "replicas"},
		Status:   []string{"status", "replicas"},
		Selector: []string{"spec", "selector"},
	}
}

type deployment = *appsv1.Deployment

func deploymentRules() rules.Kind[deployment] {
	return rules.Kind[deployment]{
		ShortNames: []string{"deploy"},
		InAll:      true,
		Generation: true,
		Update: func(d, old deployment, subresource string) {
			if subresource == "status" {
				d.Labels = old.Labels
			} else if !maps.Equal(d.Annotations, old.Annotations) {
				d.Generation = old.Generation + 1 // Its ReplicaSets get a copy of its annotations.
			}
		},
		ValidateUpdate: func(f check.Field, d, old deployment) {
			f.At("spec.selector").Immutable(d.Spec.Selector, old.Spec.Selector)
		},
		Columns: []rules.Column[deployment]{
			rules.Col("Ready", func(d deployment) string { return fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, *d.Spec.Replicas) }),
			rules.Col("Up-to-date", func(d deployment) string { return fmt.Sprint(d.Status.UpdatedReplicas) }),
			rules.Col("Available", func(d deployment) string { return fmt.Sprint(d.Status.AvailableReplicas) }),
			rules.Age[deployment](),
			rules.Wide("Images", func(d deployment) string { return podspec.ImagesCell(&d.Spec.Template) }),
		},
		Adjust: scalable,
	}
}

func replicaSetRules() rules.Kind[*appsv1.ReplicaSet] {
	type replicaSet = *appsv1.ReplicaSet
	return rules.Kind[replicaSet]{
		ShortNames: []string{"rs"},
		InAll:      true,
		Generation: true,
		ValidateUpdate: func(f check.Field, s, old replicaSet) {
			f.At("spec.selector").Immutable(s.Spec.Selector, old.Spec.Selector)
		},
		Columns: []rules.Column[replicaSet]{
			rules.Col("Desired", func(s replicaSet) string { return fmt.Sprint(*s.Spec.Replicas) }),
			rules.Col("Current", func(s replicaSet) string { return fmt.Sprint(s.Status.Replicas) }),
			rules.Col("Ready", func(s replicaSet) string { return fmt.Sprint(s.Status.ReadyReplicas) }),
			rules.Age[replicaSet](),
		},
		Adjust: scalable,
	}
}

type statefulSet = *appsv1.StatefulSet

func statefulSetRules() rules.Kind[statefulSet] {
	return rules.Kind[statefulSet]{
		ShortNames: []string{"sts"},
		InAll:      true,
		Generation: true,
		Name:       apivalidation.NameIsDNSLabel,
		ValidateCreate: func(f check.Field, s statefulSet) {
			f.At("spec.serviceName").Is(s.Spec.ServiceName, check.DNSLabel)
			f.At("spec.volumeClaimTemplates").Walk(s.Spec.VolumeClaimTemplates)
		},
		ValidateUpdate: validateStatefulSetUpdate,
		Columns: []rules.Column[statefulSet]{
			rules.Col("Ready", func(s statefulSet) string { return fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, *s.Spec.Replicas) }),
			rules.Age[statefulSet](),
			rules.Wide("Images", func(s statefulSet) string { return podspec.ImagesCell(&s.Spec.Template) }),
		},
		Adjust: scalable,
	}
}

func validateStatefulSetUpdate(f check.Field, s, old statefulSet) {
	frozen := func(spec *appsv1.StatefulSetSpec) []any {
		return []any{spec.Selector, spec.ServiceName, spec.PodManagementPolicy, spec.VolumeClaimTemplates}
	}
	f.At("spec").Forbid(!equality.Semantic.DeepEqual(frozen(&s.Spec), frozen(&old.Spec)), "updates to statefulset spec for fields other than 'replicas', 'ordinals', "+
		"'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
}

func daemonSetRules() rules.Kind[*appsv1.DaemonSet] {
	type daemonSet = *appsv1.DaemonSet
	stamp := func(s daemonSet, generation int) {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(generation))
	}
	return rules.Kind[daemonSet]{
		ShortNames: []string{"ds"},
		InAll:      true,
		Generation: true,
		Create:     func(s daemonSet) { stamp(s, 1) },
		Update: func(s, old daemonSet, _ string) {
			generation, _ := strconv.Atoi(old.Annotations[appsv1.DeprecatedTemplateGeneration]) // Only stamp writes it.
			if !equality.Semantic.DeepEqual(s.Spec.Template, old.Spec.Template) {
				generation++
			}
			stamp(s, generation)
		},
		ValidateUpdate: func(f check.Field, s, old daemonSet) {
			f.At("spec.selector").Immutable(s.Spec.Selector, old.Spec.Selector)
		},
		Columns: []rules.Column[daemonSet]{
			rules.Col("Desired", func(s daemonSet) string { return fmt.Sprint(s.Status.DesiredNumberScheduled) }),
			rules.Col("Current", func(s daemonSet) string { return fmt.Sprint(s.Status.CurrentNumberScheduled) }),
			rules.Col("Ready", func(s daemonSet) string { return fmt.Sprint(s.Status.NumberReady) }),
			rules.Col("Up-to-date", func(s daemonSet) string { return fmt.Sprint(s.Status.UpdatedNumberScheduled) }),
			rules.Col("Available", func(s daemonSet) string { return fmt.Sprint(s.Status.NumberAvailable) }),
			rules.Age[daemonSet](),
		},
	}
}
