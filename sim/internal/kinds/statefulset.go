package kinds

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type statefulSet = *appsv1.StatefulSet

func statefulSetRules() rules[statefulSet] {
	return rules[statefulSet]{
		shortNames:     []string{"sts"},
		inAll:          true,
		generation:     true,
		name:           apivalidation.NameIsDNSLabel,
		defaults:       defaultStatefulSet,
		validate:       validateStatefulSet,
		validateUpdate: validateStatefulSetUpdate,
		columns: []column[statefulSet]{
			col("Ready", func(s statefulSet) string { return fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, *s.Spec.Replicas) }),
			ageColumn[statefulSet](),
			wide("Images", func(s statefulSet) string { return imagesCell(&s.Spec.Template) }),
		},
		adjust: scalable,
	}
}

func defaultStatefulSet(s statefulSet) {
	spec := &s.Spec
	setDefault(&spec.Replicas, new(int32(1)))
	setDefault(&spec.RevisionHistoryLimit, new(int32(10)))
	setDefault(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		setDefault(&spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if spec.UpdateStrategy.RollingUpdate != nil {
		setDefault(&spec.UpdateStrategy.RollingUpdate.Partition, new(int32(0)))
	}
	setDefault(&spec.PersistentVolumeClaimRetentionPolicy, &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	setDefault(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	setDefault(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	defaultPodSpec(&spec.Template.Spec)
	for i := range spec.VolumeClaimTemplates {
		defaultClaim(&spec.VolumeClaimTemplates[i])
		spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func validateStatefulSet(s statefulSet) field.ErrorList {
	var p problems
	spec := &s.Spec
	p.nonNegative(specPath.Child("replicas"), spec.Replicas)
	p.nonNegative(specPath.Child("minReadySeconds"), &spec.MinReadySeconds)
	if spec.Ordinals != nil {
		p.nonNegative(specPath.Child("ordinals", "start"), &spec.Ordinals.Start)
	}
	if spec.ServiceName != "" {
		p.invalid(specPath.Child("serviceName"), spec.ServiceName, validation.IsDNS1123Label(spec.ServiceName)...)
	}
	p.add(oneOf(specPath.Child("podManagementPolicy"), spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)...)
	p.add(oneOf(specPath.Child("updateStrategy"), spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType)...)
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		p.nonNegative(specPath.Child("updateStrategy", "rollingUpdate", "partition"), rolling.Partition)
		if spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			p.invalid(specPath.Child("updateStrategy", "rollingUpdate"), rolling, "only allowed for updateStrategy 'RollingUpdate'")
		}
	}
	retention := specPath.Child("persistentVolumeClaimRetentionPolicy")
	p.add(oneOf(retention.Child("whenDeleted"), spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, "Retain", "Delete")...)
	p.add(oneOf(retention.Child("whenScaled"), spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, "Retain", "Delete")...)

	// The template is checked as its pods will be: with a volume for each claim.
	template := spec.Template
	template.Spec.Volumes = slices.Clone(template.Spec.Volumes)
	for i := range spec.VolumeClaimTemplates {
		c := &spec.VolumeClaimTemplates[i]
		p.add(validateClaimSpec(specPath.Child("volumeClaimTemplates").Index(i).Child("spec"), &c.Spec)...)
		template.Spec.Volumes = append(
			slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == c.Name }),
			corev1.Volume{Name: c.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	p.podTemplate(&template, spec.Selector, corev1.RestartPolicyAlways)
	return p.list
}

func validateStatefulSetUpdate(s, old statefulSet) field.ErrorList {
	frozen := func(spec *appsv1.StatefulSetSpec) []any {
		return []any{spec.Selector, spec.ServiceName, spec.PodManagementPolicy, spec.VolumeClaimTemplates}
	}
	if equality.Semantic.DeepEqual(frozen(&s.Spec), frozen(&old.Spec)) {
		return nil
	}
	return field.ErrorList{field.Forbidden(specPath, "updates to statefulset spec for fields other than 'replicas', 'ordinals', "+
		"'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")}
}
