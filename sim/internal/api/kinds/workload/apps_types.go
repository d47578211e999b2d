package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
)

var appsTypes = []check.Entry{
	check.Type[appsv1.ControllerRevision]{Fields: check.Fields{"data": check.Required, "revision": check.NonNegative}},

	check.Type[appsv1.DeploymentSpec]{
		Default: func(s *appsv1.DeploymentSpec) {
			check.Default(&s.Replicas, new(int32(1)))
			check.Default(&s.RevisionHistoryLimit, new(int32(10)))
			check.Default(&s.ProgressDeadlineSeconds, new(int32(600)))
			if check.Default(&s.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); s.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
				check.Default(&s.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
				check.Default(&s.Strategy.RollingUpdate.MaxSurge, new(intstr.FromString("25%")))
				check.Default(&s.Strategy.RollingUpdate.MaxUnavailable, new(intstr.FromString("25%")))
			}
		},
		Fields: check.Counters(check.Fields{}, "replicas", "minReadySeconds", "revisionHistoryLimit"),
		Check: func(f check.Field, s *appsv1.DeploymentSpec) {
			checkWorkload(f, &s.Template, s.Selector)
			f.At("progressDeadlineSeconds").Want(*s.ProgressDeadlineSeconds > max(s.MinReadySeconds, -1), *s.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
			f.At("strategy").Is(s.Strategy.Type, check.OneOf("Recreate", "RollingUpdate"))
			f.At("strategy.rollingUpdate").Forbid(s.Strategy.Type == appsv1.RecreateDeploymentStrategyType && s.Strategy.RollingUpdate != nil,
				"may not be specified when strategy `type` is 'Recreate'")
		},
	},
	check.Type[appsv1.RollingUpdateDeployment]{
		Fields: check.Fields{"maxSurge": check.CountOrPercent, "maxUnavailable": check.Share},
		Check: func(f check.Field, r *appsv1.RollingUpdateDeployment) {
			f.At("maxUnavailable").Want(!none(r.MaxSurge) || !none(r.MaxUnavailable), r.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		},
	},
	check.Type[appsv1.DeploymentStatus]{
		Fields: check.Counters(check.Fields{}, "observedGeneration", "replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas", "collisionCount"),
		Check: func(f check.Field, s *appsv1.DeploymentStatus) {
			checkReplicas(f, s.Replicas, s.ReadyReplicas, s.AvailableReplicas, map[string]int32{"updatedReplicas": s.UpdatedReplicas})
		},
	},

	check.Type[appsv1.ReplicaSetSpec]{
		Default: func(s *appsv1.ReplicaSetSpec) { check.Default(&s.Replicas, new(int32(1))) },
		Fields:  check.Counters(check.Fields{}, "replicas", "minReadySeconds"),
		Check:   func(f check.Field, s *appsv1.ReplicaSetSpec) { checkWorkload(f, &s.Template, s.Selector) },
	},
	check.Type[appsv1.ReplicaSetStatus]{
		Fields: check.Counters(check.Fields{}, "observedGeneration", "replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"),
		Check: func(f check.Field, s *appsv1.ReplicaSetStatus) {
			checkReplicas(f, s.Replicas, s.ReadyReplicas, s.AvailableReplicas, map[string]int32{"fullyLabeledReplicas": s.FullyLabeledReplicas})
		},
	},

	check.Type[appsv1.StatefulSetSpec]{Default: defaultStatefulSet, Check: checkStatefulSet, Fields: check.Counters(check.Fields{
		"podManagementPolicy": check.OneOf("OrderedReady", "Parallel"), "template": check.Skip, "volumeClaimTemplates": check.Skip,
	}, "replicas", "minReadySeconds")},
	check.Type[appsv1.StatefulSetOrdinals]{Fields: check.Counters(check.Fields{}, "start")},
	check.Type[appsv1.RollingUpdateStatefulSetStrategy]{Fields: check.Counters(check.Fields{}, "partition")},
	check.Type[appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy]{Fields: check.Fields{
		"whenDeleted": check.OneOf("Retain", "Delete"), "whenScaled": check.OneOf("Retain", "Delete"),
	}},
	check.Type[appsv1.StatefulSetStatus]{
		Fields: check.Counters(check.Fields{}, "observedGeneration", "replicas", "readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas", "collisionCount"),
		Check: func(f check.Field, s *appsv1.StatefulSetStatus) {
			checkReplicas(f, s.Replicas, s.ReadyReplicas, s.AvailableReplicas, map[string]int32{"currentReplicas": s.CurrentReplicas, "updatedReplicas": s.UpdatedReplicas})
		},
	},

	check.Type[appsv1.DaemonSetSpec]{
		Default: func(s *appsv1.DaemonSetSpec) {
			check.Default(&s.RevisionHistoryLimit, new(int32(10)))
			if check.Default(&s.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); s.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
				check.Default(&s.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
				check.Default(&s.UpdateStrategy.RollingUpdate.MaxUnavailable, new(intstr.FromInt32(1)))
				check.Default(&s.UpdateStrategy.RollingUpdate.MaxSurge, new(intstr.FromInt32(0)))
			}
		},
		Fields: check.Counters(check.Fields{}, "minReadySeconds", "revisionHistoryLimit"),
		Check: func(f check.Field, s *appsv1.DaemonSetSpec) {
			checkWorkload(f, &s.Template, s.Selector)
			f.At("updateStrategy").Is(s.UpdateStrategy.Type, check.OneOf("OnDelete", "RollingUpdate"))
			if r := s.UpdateStrategy.RollingUpdate; s.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
				at := f.At("updateStrategy.rollingUpdate")
				at.At("maxUnavailable").Is(r.MaxUnavailable, check.Share)
				at.At("maxSurge").Is(r.MaxSurge, check.Share)
				at.At("maxUnavailable").Want(!none(r.MaxSurge) || !none(r.MaxUnavailable), r.MaxUnavailable, "cannot be 0 when maxSurge is 0")
				at.At("maxSurge").Want(none(r.MaxSurge) || none(r.MaxUnavailable), r.MaxSurge, "may not be set when maxUnavailable is non-zero")
			}
		},
	},
	check.Type[appsv1.DaemonSetStatus]{Fields: check.Counters(check.Fields{}, "currentNumberScheduled", "numberMisscheduled", "desiredNumberScheduled",
		"numberReady", "observedGeneration", "updatedNumberScheduled", "numberAvailable", "numberUnavailable", "collisionCount")},
}

// none reports whether a count or a percentage comes to zero.
func none(value *intstr.IntOrString) bool {
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, 100, true) // A malformed one is reported by its own rule.
	return scaled == 0
}

// checkWorkload checks the template of a workload that keeps its pods running, and its selector.
func checkWorkload(f check.Field, template *corev1.PodTemplateSpec, selector *metav1.LabelSelector) {
	f.At("template.spec.restartPolicy").Is(template.Spec.RestartPolicy, check.OneOf("Always"))
	f.At("template.spec.activeDeadlineSeconds").Forbid(template.Spec.ActiveDeadlineSeconds != nil, "is not supported in this workload")
	f.At("selector").Want(selector == nil || selector.Size() > 0, selector, "empty selector is invalid")
	if !checkSelects(f, template, selector) {
		f.At("selector").Invalid(selector, "invalid label selector")
	}
}

// checkSelects checks that a selector matches a template. It reports false if the selector is malformed.
func checkSelects(f check.Field, template *corev1.PodTemplateSpec, selector *metav1.LabelSelector) bool {
	f.At("selector").Require(selector != nil)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	f.At("template.metadata.labels").Want(err != nil || parsed.Matches(labels.Set(template.Labels)), template.Labels, "`selector` does not match template `labels`")
	return err == nil
}

// checkReplicas checks that no count in a status is greater than what it is a part of.
func checkReplicas(f check.Field, replicas, ready, available int32, parts map[string]int32) {
	parts["readyReplicas"], parts["availableReplicas"] = ready, available
	for name, part := range parts {
		f.At(name).Want(part <= replicas, part, "cannot be greater than status.replicas")
	}
	f.At("availableReplicas").Want(available <= ready, available, "cannot be greater than readyReplicas")
}

func defaultStatefulSet(spec *appsv1.StatefulSetSpec) {
	check.Default(&spec.Replicas, new(int32(1)))
	check.Default(&spec.RevisionHistoryLimit, new(int32(10)))
	check.Default(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		check.Default(&spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		check.Default(&rolling.Partition, new(int32(0)))
		rolling.MaxUnavailable = nil // Its feature gate is off.
	}
	check.Default(&spec.PersistentVolumeClaimRetentionPolicy, &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	check.Default(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	check.Default(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func checkStatefulSet(f check.Field, spec *appsv1.StatefulSetSpec) {
	f.At("updateStrategy").Is(spec.UpdateStrategy.Type, check.OneOf("RollingUpdate", "OnDelete"))
	f.At("updateStrategy.rollingUpdate").Want(spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType || spec.UpdateStrategy.RollingUpdate == nil,
		spec.UpdateStrategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'")
	// The pods have a volume for each claim template, ahead of their own.
	template := spec.Template
	template.Spec.Volumes = nil
	claims := sets.New[string]()
	for _, c := range spec.VolumeClaimTemplates {
		if !claims.Has(c.Name) {
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{
				Name: c.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.Name}},
			})
		}
		claims.Insert(c.Name)
	}
	for _, v := range spec.Template.Spec.Volumes {
		if !claims.Has(v.Name) {
			template.Spec.Volumes = append(template.Spec.Volumes, v)
		}
	}
	f.At("template").Walk(&template)
	checkWorkload(f, &template, spec.Selector)
}
