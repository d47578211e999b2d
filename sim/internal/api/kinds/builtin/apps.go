package builtin

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/core"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func appsGroup() rules.Table {
	return rules.Table{
		"controllerrevisions.apps": rules.Plain{},
		"daemonsets.apps":          rules.StoredWorkload("ds"),
		"deployments.apps":         deploymentRules(),
		"replicasets.apps":         replicaSetRules(),
		"statefulsets.apps":        statefulSetRules(),
	}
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
		Defaults:   defaultDeployment,
		Validate:   validateDeployment,
		ValidateUpdate: func(d, old deployment) field.ErrorList {
			var p rules.Problems
			p.Immutable(rules.Spec.Child("selector"), d.Spec.Selector, old.Spec.Selector)
			return p.List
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

func defaultDeployment(d deployment) {
	rules.Default(&d.Spec.Replicas, new(int32(1)))
	rules.Default(&d.Spec.RevisionHistoryLimit, new(int32(10)))
	rules.Default(&d.Spec.ProgressDeadlineSeconds, new(int32(600)))
	rules.Default(&d.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if d.Spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		rules.Default(&d.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		rules.Default(&d.Spec.Strategy.RollingUpdate.MaxSurge, new(intstr.FromString("25%")))
		rules.Default(&d.Spec.Strategy.RollingUpdate.MaxUnavailable, new(intstr.FromString("25%")))
	}
	podspec.Default(&d.Spec.Template.Spec)
}

func validateDeployment(d deployment) field.ErrorList {
	var p rules.Problems
	p.NonNegative(rules.Spec.Child("replicas"), d.Spec.Replicas)
	p.NonNegative(rules.Spec.Child("revisionHistoryLimit"), d.Spec.RevisionHistoryLimit)
	podspec.CheckTemplate(&p, &d.Spec.Template, d.Spec.Selector, corev1.RestartPolicyAlways)
	path := rules.Spec.Child("strategy")
	p.Add(rules.OneOf(path, d.Spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)...)
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			p.Add(field.Forbidden(path.Child("rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'"))
		}
		p.CountOrPercent(path.Child("rollingUpdate", "maxSurge"), rolling.MaxSurge)
		p.CountOrPercent(path.Child("rollingUpdate", "maxUnavailable"), rolling.MaxUnavailable)
	}
	return p.List
}

func replicaSetRules() rules.Kind[*appsv1.ReplicaSet] {
	type replicaSet = *appsv1.ReplicaSet
	return rules.Kind[replicaSet]{
		ShortNames: []string{"rs"},
		InAll:      true,
		Generation: true,
		Defaults: func(s replicaSet) {
			rules.Default(&s.Spec.Replicas, new(int32(1)))
			podspec.Default(&s.Spec.Template.Spec)
		},
		Validate: func(s replicaSet) field.ErrorList {
			var p rules.Problems
			p.NonNegative(rules.Spec.Child("replicas"), s.Spec.Replicas)
			podspec.CheckTemplate(&p, &s.Spec.Template, s.Spec.Selector, corev1.RestartPolicyAlways)
			return p.List
		},
		ValidateUpdate: func(s, old replicaSet) field.ErrorList {
			var p rules.Problems
			p.Immutable(rules.Spec.Child("selector"), s.Spec.Selector, old.Spec.Selector)
			return p.List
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
		ShortNames:     []string{"sts"},
		InAll:          true,
		Generation:     true,
		Name:           apivalidation.NameIsDNSLabel,
		Defaults:       defaultStatefulSet,
		Validate:       validateStatefulSet,
		ValidateUpdate: validateStatefulSetUpdate,
		Columns: []rules.Column[statefulSet]{
			rules.Col("Ready", func(s statefulSet) string { return fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, *s.Spec.Replicas) }),
			rules.Age[statefulSet](),
			rules.Wide("Images", func(s statefulSet) string { return podspec.ImagesCell(&s.Spec.Template) }),
		},
		Adjust: scalable,
	}
}

func defaultStatefulSet(s statefulSet) {
	spec := &s.Spec
	rules.Default(&spec.Replicas, new(int32(1)))
	rules.Default(&spec.RevisionHistoryLimit, new(int32(10)))
	rules.Default(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		rules.Default(&spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if spec.UpdateStrategy.RollingUpdate != nil {
		rules.Default(&spec.UpdateStrategy.RollingUpdate.Partition, new(int32(0)))
	}
	rules.Default(&spec.PersistentVolumeClaimRetentionPolicy, &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	rules.Default(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	rules.Default(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	podspec.Default(&spec.Template.Spec)
	for i := range spec.VolumeClaimTemplates {
		core.DefaultClaim(&spec.VolumeClaimTemplates[i])
		spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func validateStatefulSet(s statefulSet) field.ErrorList {
	var p rules.Problems
	spec := &s.Spec
	p.NonNegative(rules.Spec.Child("replicas"), spec.Replicas)
	p.NonNegative(rules.Spec.Child("minReadySeconds"), &spec.MinReadySeconds)
	if spec.Ordinals != nil {
		p.NonNegative(rules.Spec.Child("ordinals", "start"), &spec.Ordinals.Start)
	}
	if spec.ServiceName != "" {
		p.Invalid(rules.Spec.Child("serviceName"), spec.ServiceName, validation.IsDNS1123Label(spec.ServiceName)...)
	}
	p.Add(rules.OneOf(rules.Spec.Child("podManagementPolicy"), spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)...)
	p.Add(rules.OneOf(rules.Spec.Child("updateStrategy"), spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType)...)
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		p.NonNegative(rules.Spec.Child("updateStrategy", "rollingUpdate", "partition"), rolling.Partition)
		if spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			p.Invalid(rules.Spec.Child("updateStrategy", "rollingUpdate"), rolling, "only allowed for updateStrategy 'RollingUpdate'")
		}
	}
	retention := rules.Spec.Child("persistentVolumeClaimRetentionPolicy")
	p.Add(rules.OneOf(retention.Child("whenDeleted"), spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, "Retain", "Delete")...)
	p.Add(rules.OneOf(retention.Child("whenScaled"), spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, "Retain", "Delete")...)

	// Validate the pod template with a volume added for each volumeClaimTemplate, as the StatefulSet's pods will have.
	template := spec.Template
	template.Spec.Volumes = slices.Clone(template.Spec.Volumes)
	for i := range spec.VolumeClaimTemplates {
		c := &spec.VolumeClaimTemplates[i]
		p.Add(core.ValidateClaimSpec(rules.Spec.Child("volumeClaimTemplates").Index(i).Child("spec"), &c.Spec)...)
		template.Spec.Volumes = append(
			slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == c.Name }),
			corev1.Volume{Name: c.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	podspec.CheckTemplate(&p, &template, spec.Selector, corev1.RestartPolicyAlways)
	return p.List
}

func validateStatefulSetUpdate(s, old statefulSet) field.ErrorList {
	frozen := func(spec *appsv1.StatefulSetSpec) []any {
		return []any{spec.Selector, spec.ServiceName, spec.PodManagementPolicy, spec.VolumeClaimTemplates}
	}
	if equality.Semantic.DeepEqual(frozen(&s.Spec), frozen(&old.Spec)) {
		return nil
	}
	return field.ErrorList{field.Forbidden(rules.Spec, "updates to statefulset spec for fields other than 'replicas', 'ordinals', "+
		"'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")}
}
