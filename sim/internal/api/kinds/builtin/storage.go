package builtin

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func storageGroup() rules.Group {
	return rules.Group{Types: storageTypes, Kinds: rules.Kinds{
		"storageclasses.storage.k8s.io": storageClassRules(),
		"csidrivers.storage.k8s.io": rules.Kind[*storagev1.CSIDriver]{
			StoredOnly:     true,
			RequireVersion: true,
			Update: func(d, old *storagev1.CSIDriver, _ string) {
				if !equality.Semantic.DeepEqual(d.Spec, old.Spec) {
					d.Generation = old.Generation + 1
				}
			},
			ValidateUpdate: func(f check.Field, d, old *storagev1.CSIDriver) {
				f.At("spec.attachedRequired").Immutable(d.Spec.AttachRequired, old.Spec.AttachRequired)
				f.At("spec.volumeLifecycleModes").Immutable(d.Spec.VolumeLifecycleModes, old.Spec.VolumeLifecycleModes)
			},
		},
	}}
}

var storageTypes = []check.Entry{
	check.Type[storagev1.StorageClass]{
		Default: func(c *storagev1.StorageClass) {
			check.Default(&c.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
			check.Default(&c.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
		},
		Fields: check.Fields{
			"provisioner":       check.Text(func(s string) []string { return content.IsLabelKey(strings.ToLower(s)) }).Required(),
			"reclaimPolicy":     check.OneOf("Delete", "Retain", ""),
			"volumeBindingMode": check.OneOf("Immediate", "WaitForFirstConsumer"),
		},
		Check: func(f check.Field, c *storagev1.StorageClass) {
			seen := sets.New[string]()
			for i, term := range c.AllowedTopologies {
				f.At("allowedTopologies").Index(i).At("matchLabelExpressions").Unique(term.String(), seen)
			}
		},
	},
	check.Type[corev1.TopologySelectorTerm]{Check: func(f check.Field, t *corev1.TopologySelectorTerm) {
		f.At("matchLabelExpressions").Require(len(t.MatchLabelExpressions) > 0)
		keys := sets.New[string]()
		for i, e := range t.MatchLabelExpressions {
			at, values := f.At("matchLabelExpressions").Index(i), sets.New[string]()
			at.At("key").Is(&e.Key, check.QualifiedName)
			at.At("key").Unique(e.Key, keys)
			at.At("values").Require(len(e.Values) > 0)
			for j, value := range e.Values {
				at.At("values").Index(j).Unique(value, values)
			}
		}
	}},
	check.Type[storagev1.CSIDriverSpec]{
		Default: func(s *storagev1.CSIDriverSpec) {
			check.Default(&s.AttachRequired, new(true))
			for _, off := range []**bool{&s.PodInfoOnMount, &s.StorageCapacity, &s.RequiresRepublish, &s.SELinuxMount} {
				check.Default(off, new(false))
			}
			check.Default(&s.FSGroupPolicy, new(storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy))
			if len(s.VolumeLifecycleModes) == 0 {
				s.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
			}
		},
		Fields: check.Fields{
			"fsGroupPolicy":        check.OneOf("File", "None", "ReadWriteOnceWithFSType"),
			"volumeLifecycleModes": check.Items(check.OneOf("Persistent", "Ephemeral")),
		},
	},
}

func storageClassRules() rules.Kind[*storagev1.StorageClass] {
	type class = *storagev1.StorageClass
	return rules.Kind[class]{
		ShortNames: []string{"sc"},
		ValidateUpdate: func(f check.Field, c, old class) {
			f.At("parameters").Immutable(c.Parameters, old.Parameters)
			f.At("provisioner").Immutable(c.Provisioner, old.Provisioner)
			f.At("reclaimPolicy").Immutable(c.ReclaimPolicy, old.ReclaimPolicy)
			f.At("volumeBindingMode").Immutable(c.VolumeBindingMode, old.VolumeBindingMode)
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
