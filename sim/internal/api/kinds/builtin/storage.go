package builtin

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func storageGroup() rules.Table {
	return rules.Table{
		"storageclasses.storage.k8s.io": storageClassRules(),
	}
}

func storageClassRules() rules.Kind[*storagev1.StorageClass] {
	type class = *storagev1.StorageClass
	return rules.Kind[class]{
		ShortNames: []string{"sc"},
		Defaults: func(c class) {
			rules.Default(&c.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
			rules.Default(&c.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
		},
		Validate: func(c class) field.ErrorList {
			var p rules.Problems
			p.Require(field.NewPath("provisioner"), c.Provisioner != "")
			p.Add(rules.OneOf(field.NewPath("reclaimPolicy"), *c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)...)
			p.Add(rules.OneOf(field.NewPath("volumeBindingMode"), *c.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)...)
			return p.List
		},
		ValidateUpdate: func(c, old class) field.ErrorList {
			var p rules.Problems
			p.Immutable(field.NewPath("parameters"), c.Parameters, old.Parameters)
			p.Immutable(field.NewPath("provisioner"), c.Provisioner, old.Provisioner)
			p.Immutable(field.NewPath("reclaimPolicy"), c.ReclaimPolicy, old.ReclaimPolicy)
			p.Immutable(field.NewPath("volumeBindingMode"), c.VolumeBindingMode, old.VolumeBindingMode)
			return p.List
		},
		Columns: []rules.Column[class]{
			rules.Col("Name", func(c class) string {
				if c.Annotations[kinds.DefaultClassAnnotation] == "true" {
					return c.Name + " (default)"
				}
				return c.Name
			}),
			rules.Col("Provisioner", func(c class) string { return c.Provisioner }),
			rules.Col("ReclaimPolicy", func(c class) string { return string(*c.ReclaimPolicy) }),
			rules.Col("VolumeBindingMode", func(c class) string { return string(*c.VolumeBindingMode) }),
			rules.Col("AllowVolumeExpansion", func(c class) string { return strconv.FormatBool(ptr.Deref(c.AllowVolumeExpansion, false)) }),
			rules.Age[class](),
		},
	}
}
