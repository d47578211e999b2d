package kinds

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

type volume = *corev1.PersistentVolume

func volumeRules() rules[volume] {
	return rules[volume]{
		shortNames: []string{"pv"},
		defaults: func(v volume) {
			setDefault(&v.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
			setDefault(&v.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
			if v.Spec.HostPath != nil {
				setDefault(&v.Spec.HostPath.Type, new(corev1.HostPathUnset))
			}
		},
		create: func(v volume) {
			v.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumePending, LastPhaseTransitionTime: new(metav1.Now())}
		},
		update: func(v, old volume, _ string) {
			if v.Status.Phase != old.Status.Phase {
				v.Status.LastPhaseTransitionTime = new(metav1.Now())
			}
			setDefault(&v.Status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime)
		},
		validate:       validateVolume,
		validateUpdate: validateVolumeUpdate,
		columns: []column[volume]{
			col("Capacity", func(v volume) string { return capacityCell(v.Spec.Capacity) }),
			col("Access Modes", func(v volume) string { return accessModesCell(v.Spec.AccessModes) }),
			col("Reclaim Policy", func(v volume) string { return string(v.Spec.PersistentVolumeReclaimPolicy) }),
			col("Status", func(v volume) string { return phaseCell(v, v.Status.Phase) }),
			col("Claim", func(v volume) string {
				if v.Spec.ClaimRef == nil {
					return ""
				}
				return v.Spec.ClaimRef.Namespace + "/" + v.Spec.ClaimRef.Name
			}),
			col("StorageClass", func(v volume) string { return v.Spec.StorageClassName }),
			col("Reason", func(v volume) string { return v.Status.Reason }),
			ageColumn[volume](),
		},
	}
}

func validateVolume(v volume) field.ErrorList {
	var p problems
	p.accessModes(specPath.Child("accessModes"), v.Spec.AccessModes)
	p.size(specPath.Child("capacity").Key("storage"), v.Spec.Capacity)
	p.union(specPath, v.Spec.PersistentVolumeSource, "volume type")
	p.add(oneOf(specPath.Child("persistentVolumeReclaimPolicy"), v.Spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)...)
	if v.Spec.HostPath != nil || v.Spec.NFS != nil {
		p.volumeSource(specPath, corev1.VolumeSource{HostPath: v.Spec.HostPath, NFS: v.Spec.NFS})
	}
	if local := v.Spec.Local; local != nil {
		p.require(specPath.Child("local", "path"), local.Path != "")
		p.noBacksteps(specPath.Child("local", "path"), local.Path)
		if v.Spec.NodeAffinity == nil {
			p.add(field.Required(specPath.Child("nodeAffinity"), "Local volume requires node affinity"))
		}
	}
	if affinity := v.Spec.NodeAffinity; affinity != nil && (affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) == 0) {
		p.add(field.Required(specPath.Child("nodeAffinity", "required"), "must specify required node constraints"))
	}
	return p.list
}

func validateVolumeUpdate(v, old volume) field.ErrorList {
	var p problems
	if !equality.Semantic.DeepEqual(v.Spec.PersistentVolumeSource, old.Spec.PersistentVolumeSource) {
		p.add(field.Forbidden(specPath.Child("persistentvolumesource"), "spec.persistentvolumesource is immutable after creation"))
	}
	p.immutable(field.NewPath("volumeMode"), v.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil {
		p.immutable(field.NewPath("nodeAffinity"), v.Spec.NodeAffinity, old.Spec.NodeAffinity)
	}
	return p.list
}

// DefaultClassAnnotation marks the storage class of claims that name none.
const DefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// DefaultClass names the newest default class; of equally new ones, the first by name. It is nil if there is none.
func DefaultClass(classes []*storagev1.StorageClass) *string {
	marked := slices.DeleteFunc(slices.Clone(classes), func(c *storagev1.StorageClass) bool { return c.Annotations[DefaultClassAnnotation] != "true" })
	if len(marked) == 0 {
		return nil
	}
	return new(slices.MinFunc(marked, func(a, b *storagev1.StorageClass) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).Name)
}

func storageClassRules() rules[*storagev1.StorageClass] {
	type class = *storagev1.StorageClass
	return rules[class]{
		shortNames: []string{"sc"},
		defaults: func(c class) {
			setDefault(&c.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
			setDefault(&c.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
		},
		validate: func(c class) field.ErrorList {
			var p problems
			p.require(field.NewPath("provisioner"), c.Provisioner != "")
			p.add(oneOf(field.NewPath("reclaimPolicy"), *c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)...)
			p.add(oneOf(field.NewPath("volumeBindingMode"), *c.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)...)
			return p.list
		},
		validateUpdate: func(c, old class) field.ErrorList {
			var p problems
			p.immutable(field.NewPath("parameters"), c.Parameters, old.Parameters)
			p.immutable(field.NewPath("provisioner"), c.Provisioner, old.Provisioner)
			p.immutable(field.NewPath("reclaimPolicy"), c.ReclaimPolicy, old.ReclaimPolicy)
			p.immutable(field.NewPath("volumeBindingMode"), c.VolumeBindingMode, old.VolumeBindingMode)
			return p.list
		},
		columns: []column[class]{
			col("Name", func(c class) string {
				if c.Annotations[DefaultClassAnnotation] == "true" {
					return c.Name + " (default)"
				}
				return c.Name
			}),
			col("Provisioner", func(c class) string { return c.Provisioner }),
			col("ReclaimPolicy", func(c class) string { return string(*c.ReclaimPolicy) }),
			col("VolumeBindingMode", func(c class) string { return string(*c.VolumeBindingMode) }),
			col("AllowVolumeExpansion", func(c class) string { return strconv.FormatBool(ptr.Deref(c.AllowVolumeExpansion, false)) }),
			ageColumn[class](),
		},
	}
}
