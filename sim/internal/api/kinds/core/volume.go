package core

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

type volume = *corev1.PersistentVolume

func volumeRules() rules.Kind[volume] {
	return rules.Kind[volume]{
		ShortNames: []string{"pv"},
		Defaults: func(v volume) {
			rules.Default(&v.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
			rules.Default(&v.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
			if v.Spec.HostPath != nil {
				rules.Default(&v.Spec.HostPath.Type, new(corev1.HostPathUnset))
			}
		},
		Create: func(v volume) {
			v.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumePending, LastPhaseTransitionTime: new(metav1.Now())}
		},
		Update: func(v, old volume, _ string) {
			if v.Status.Phase != old.Status.Phase {
				v.Status.LastPhaseTransitionTime = new(metav1.Now())
			}
			rules.Default(&v.Status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime)
		},
		Validate:       validateVolume,
		ValidateUpdate: validateVolumeUpdate,
		Columns: []rules.Column[volume]{
			rules.Col("Capacity", func(v volume) string { return capacityCell(v.Spec.Capacity) }),
			rules.Col("Access Modes", func(v volume) string { return accessModesCell(v.Spec.AccessModes) }),
			rules.Col("Reclaim Policy", func(v volume) string { return string(v.Spec.PersistentVolumeReclaimPolicy) }),
			rules.Col("Status", func(v volume) string { return phaseCell(v, v.Status.Phase) }),
			rules.Col("Claim", func(v volume) string {
				if v.Spec.ClaimRef == nil {
					return ""
				}
				return v.Spec.ClaimRef.Namespace + "/" + v.Spec.ClaimRef.Name
			}),
			rules.Col("StorageClass", func(v volume) string { return v.Spec.StorageClassName }),
			rules.Col("Reason", func(v volume) string { return v.Status.Reason }),
			rules.Age[volume](),
		},
	}
}

func validateVolume(v volume) field.ErrorList {
	var p rules.Problems
	checkAccessModes(&p, rules.Spec.Child("accessModes"), v.Spec.AccessModes)
	checkSize(&p, rules.Spec.Child("capacity").Key("storage"), v.Spec.Capacity)
	p.Union(rules.Spec, v.Spec.PersistentVolumeSource, "volume type")
	p.Add(rules.OneOf(rules.Spec.Child("persistentVolumeReclaimPolicy"), v.Spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)...)
	if v.Spec.HostPath != nil || v.Spec.NFS != nil {
		podspec.CheckVolumeSource(&p, rules.Spec, corev1.VolumeSource{HostPath: v.Spec.HostPath, NFS: v.Spec.NFS})
	}
	if local := v.Spec.Local; local != nil {
		p.Require(rules.Spec.Child("local", "path"), local.Path != "")
		p.NoBacksteps(rules.Spec.Child("local", "path"), local.Path)
		if v.Spec.NodeAffinity == nil {
			p.Add(field.Required(rules.Spec.Child("nodeAffinity"), "Local volume requires node affinity"))
		}
	}
	if affinity := v.Spec.NodeAffinity; affinity != nil && (affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) == 0) {
		p.Add(field.Required(rules.Spec.Child("nodeAffinity", "required"), "must specify required node constraints"))
	}
	return p.List
}

func validateVolumeUpdate(v, old volume) field.ErrorList {
	var p rules.Problems
	if !equality.Semantic.DeepEqual(v.Spec.PersistentVolumeSource, old.Spec.PersistentVolumeSource) {
		p.Add(field.Forbidden(rules.Spec.Child("persistentvolumesource"), "spec.persistentvolumesource is immutable after creation"))
	}
	p.Immutable(field.NewPath("volumeMode"), v.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		p.Immutable(field.NewPath("nodeAffinity"), v.Spec.NodeAffinity, old.Spec.NodeAffinity)
	}
	return p.List
}
