package core

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

type volume = *corev1.PersistentVolume

func volumeRules() rules.Kind[volume] {
	return rules.Kind[volume]{
		ShortNames: []string{"pv"},
		Create: func(v volume) {
			v.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumePending, LastPhaseTransitionTime: new(metav1.Now())}
		},
		Update: func(v, old volume, _ string) {
			if v.Status.Phase != old.Status.Phase && (v.Status.LastPhaseTransitionTime == nil || v.Status.LastPhaseTransitionTime.Equal(old.Status.LastPhaseTransitionTime)) {
				v.Status.LastPhaseTransitionTime = new(metav1.Now())
			}
			check.Default(&v.Status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime)
		},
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

var volumeTypes = []check.Entry{
	check.Type[corev1.PersistentVolumeSpec]{
		Default: func(s *corev1.PersistentVolumeSpec) {
			check.Default(&s.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
			check.Default(&s.VolumeMode, new(corev1.PersistentVolumeFilesystem))
			podspec.RoundUp(s.Capacity)
		},
		Fields: check.Fields{
			"accessModes": accessModes, "volumeMode": volumeMode, "storageClassName": check.DNSSubdomain, "volumeAttributesClassName": check.DNSSubdomain,
			"persistentVolumeReclaimPolicy": check.OneOf("Delete", "Recycle", "Retain"),
		},
		Check: func(f check.Field, s *corev1.PersistentVolumeSpec) {
			_, sized := s.Capacity[corev1.ResourceStorage]
			f.At("capacity").Require(sized && len(s.Capacity) == 1, "must have storage, and nothing else")
			for name, size := range s.Capacity {
				f.At("capacity").Key(string(name)).Want(size.Sign() > 0, size.String(), "must be greater than zero")
			}
			f.Union(s.PersistentVolumeSource, "volume type")
			f.At("nodeAffinity").Require(s.Local == nil || s.NodeAffinity != nil, "Local volume requires node affinity")
		},
	},
	check.Type[corev1.PersistentVolumeStatus]{Default: func(s *corev1.PersistentVolumeStatus) { check.Default(&s.Phase, corev1.VolumePending) }},
	check.Type[corev1.VolumeNodeAffinity]{Fields: check.Fields{"required": check.Required}},
	check.Type[corev1.LocalVolumeSource]{Fields: check.Fields{"path": check.NoBacksteps.Required()}},
	check.Type[corev1.CSIPersistentVolumeSource]{Fields: check.Fields{
		"driver": check.DriverName.Required(), "volumeHandle": check.Required,
		"controllerPublishSecretRef": secretRef, "controllerExpandSecretRef": secretRef, "nodePublishSecretRef": secretRef, "nodeExpandSecretRef": secretRef,
	}},
}

var secretRef = check.Of(func(f check.Field, ref corev1.SecretReference) {
	f.At("name").Is(ref.Name, check.DNSSubdomain.Required())
	f.At("namespace").Is(ref.Namespace, check.DNSLabel.Required())
})

func validateVolumeUpdate(f check.Field, v, old volume) {
	f.At("spec.persistentvolumesource").Forbid(!equality.Semantic.DeepEqual(v.Spec.PersistentVolumeSource, old.Spec.PersistentVolumeSource),
		"spec.persistentvolumesource is immutable after creation")
	f.At("volumeMode").Immutable(v.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		f.At("nodeAffinity").Immutable(v.Spec.NodeAffinity, old.Spec.NodeAffinity)
	}
}
