package kinds

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func scalable(r *Resource) {
	r.Scale = &ScalePaths{
		Spec:     []string{"spec", "replicas"},
		Status:   []string{"status", "replicas"},
		Selector: []string{"spec", "selector"},
	}
}

func imagesCell(template *corev1.PodTemplateSpec) string {
	var images []string
	for _, c := range template.Spec.Containers {
		images = append(images, c.Image)
	}
	return orNone(images...)
}

type deployment = *appsv1.Deployment

func deploymentRules() rules[deployment] {
	return rules[deployment]{
		shortNames: []string{"deploy"},
		inAll:      true,
		generation: true,
		defaults:   defaultDeployment,
		validate:   validateDeployment,
		validateUpdate: func(d, old deployment) field.ErrorList {
			var p problems
			p.immutable(specPath.Child("selector"), d.Spec.Selector, old.Spec.Selector)
			return p.list
		},
		columns: []column[deployment]{
			col("Ready", func(d deployment) string { return fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, *d.Spec.Replicas) }),
			col("Up-to-date", func(d deployment) string { return fmt.Sprint(d.Status.UpdatedReplicas) }),
			col("Available", func(d deployment) string { return fmt.Sprint(d.Status.AvailableReplicas) }),
			ageColumn[deployment](),
			wide("Images", func(d deployment) string { return imagesCell(&d.Spec.Template) }),
		},
		adjust: scalable,
	}
}

func defaultDeployment(d deployment) {
	setDefault(&d.Spec.Replicas, new(int32(1)))
	setDefault(&d.Spec.RevisionHistoryLimit, new(int32(10)))
	setDefault(&d.Spec.ProgressDeadlineSeconds, new(int32(600)))
	setDefault(&d.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if d.Spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		setDefault(&d.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		setDefault(&d.Spec.Strategy.RollingUpdate.MaxSurge, new(intstr.FromString("25%")))
		setDefault(&d.Spec.Strategy.RollingUpdate.MaxUnavailable, new(intstr.FromString("25%")))
	}
	defaultPodSpec(&d.Spec.Template.Spec)
}

func validateDeployment(d deployment) field.ErrorList {
	var p problems
	p.nonNegative(specPath.Child("replicas"), d.Spec.Replicas)
	p.nonNegative(specPath.Child("revisionHistoryLimit"), d.Spec.RevisionHistoryLimit)
	p.podTemplate(&d.Spec.Template, d.Spec.Selector, corev1.RestartPolicyAlways)
	path := specPath.Child("strategy")
	p.add(oneOf(path, d.Spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)...)
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			p.add(field.Forbidden(path.Child("rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'"))
		}
		p.countOrPercent(path.Child("rollingUpdate", "maxSurge"), rolling.MaxSurge)
		p.countOrPercent(path.Child("rollingUpdate", "maxUnavailable"), rolling.MaxUnavailable)
	}
	return p.list
}

func (p *problems) countOrPercent(path *field.Path, value *intstr.IntOrString) {
	switch {
	case value == nil:
	case value.Type == intstr.String:
		p.invalid(path, value, validation.IsValidPercent(value.StrVal)...)
	default:
		p.nonNegative(path, &value.IntVal)
	}
}

func replicaSetRules() rules[*appsv1.ReplicaSet] {
	type replicaSet = *appsv1.ReplicaSet
	return rules[replicaSet]{
		shortNames: []string{"rs"},
		inAll:      true,
		generation: true,
		defaults: func(s replicaSet) {
			setDefault(&s.Spec.Replicas, new(int32(1)))
			defaultPodSpec(&s.Spec.Template.Spec)
		},
		validate: func(s replicaSet) field.ErrorList {
			var p problems
			p.nonNegative(specPath.Child("replicas"), s.Spec.Replicas)
			p.podTemplate(&s.Spec.Template, s.Spec.Selector, corev1.RestartPolicyAlways)
			return p.list
		},
		validateUpdate: func(s, old replicaSet) field.ErrorList {
			var p problems
			p.immutable(specPath.Child("selector"), s.Spec.Selector, old.Spec.Selector)
			return p.list
		},
		columns: []column[replicaSet]{
			col("Desired", func(s replicaSet) string { return fmt.Sprint(*s.Spec.Replicas) }),
			col("Current", func(s replicaSet) string { return fmt.Sprint(s.Status.Replicas) }),
			col("Ready", func(s replicaSet) string { return fmt.Sprint(s.Status.ReadyReplicas) }),
			ageColumn[replicaSet](),
		},
		adjust: scalable,
	}
}
