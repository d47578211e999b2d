package core

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/podspec"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

type claim = *corev1.PersistentVolumeClaim

func claimRules() rules.Kind[claim] {
	return rules.Kind[claim]{
		ShortNames:     []string{"pvc"},
		Create:         func(c claim) { c.Status.Phase = corev1.ClaimPending; mirrorDataSource(&c.Spec) },
		Update:         func(c, _ claim, _ string) { mirrorDataSource(&c.Spec) },
		ValidateUpdate: validateClaimUpdate,
		Columns: []rules.Column[claim]{
			rules.Col("Status", func(c claim) string { return phaseCell(c, c.Status.Phase) }),
			rules.Col("Volume", func(c claim) string { return c.Spec.VolumeName }),
			rules.Col("Capacity", func(c claim) string { return capacityCell(c.Status.Capacity) }),
			rules.Col("Access Modes", func(c claim) string { return accessModesCell(c.Status.AccessModes) }),
			rules.Col("StorageClass", func(c claim) string { return ptr.Deref(c.Spec.StorageClassName, "") }),
			rules.Age[claim](),
		},
	}
}

var claimTypes = []check.Entry{
	check.Type[corev1.PersistentVolumeClaimSpec]{
		Default: func(s *corev1.PersistentVolumeClaimSpec) {
			check.Default(&s.VolumeMode, new(corev1.PersistentVolumeFilesystem))
			podspec.RoundUp(s.Resources.Limits, s.Resources.Requests)
		},
		Fields: check.Fields{"accessModes": accessModes, "volumeMode": volumeMode, "storageClassName": optionalName, "volumeAttributesClassName": optionalName},
		Check:  checkClaimSpec,
	},
	check.Type[corev1.PersistentVolumeClaimStatus]{
		Default: func(s *corev1.PersistentVolumeClaimStatus) {
			check.Default(&s.Phase, corev1.ClaimPending)
			podspec.RoundUp(s.Capacity, s.AllocatedResources)
		},
		Check: checkClaimStatus,
	},
}

var (
	volumeMode = check.OneOf("Block", "Filesystem")
	// optionalName is the name of another object, or empty for none.
	optionalName = check.Of(func(f check.Field, name string) { f.Is(name, check.DNSSubdomain) })
	accessModes  = check.Of(func(f check.Field, modes []corev1.PersistentVolumeAccessMode) {
		f.Require(len(modes) > 0, "at least 1 access mode is required")
		f.Is(modes, check.Items(check.OneOf("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")))
		other := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOncePod }
		f.Forbid(slices.Contains(modes, corev1.ReadWriteOncePod) && slices.ContainsFunc(modes, other), "may not use ReadWriteOncePod with other access modes")
	})
)

// mirrorDataSource makes dataSource and dataSourceRef say the same. A lone dataSource that is neither a claim nor a
// snapshot is dropped.
func mirrorDataSource(s *corev1.PersistentVolumeClaimSpec) {
	source, ref := s.DataSource, s.DataSourceRef
	if ref != nil {
		ref.Namespace = nil // Its feature gate is off.
		check.Default(&s.DataSource, &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name})
	} else if source != nil {
		kind := schema.GroupKind{Group: ptr.Deref(source.APIGroup, ""), Kind: source.Kind}.String()
		if kind == "PersistentVolumeClaim" || kind == "VolumeSnapshot.snapshot.storage.k8s.io" {
			s.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
		} else {
			s.DataSource = nil
		}
	}
}

func checkClaimSpec(f check.Field, s *corev1.PersistentVolumeClaimSpec) {
	size, ok := s.Resources.Requests[corev1.ResourceStorage]
	if at := f.At("resources").Key("storage"); at.Require(ok) {
		at.Want(size.Sign() > 0, size.String(), "must be greater than zero")
	}
	if s.DataSource != nil {
		checkDataSource(f.At("dataSource"), *s.DataSource)
	}
	if ref := s.DataSourceRef; ref != nil {
		local := corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
		checkDataSource(f.At("dataSourceRef"), local)
		f.Want(s.DataSource == nil || equality.Semantic.DeepEqual(*s.DataSource, local), s.DataSource, "dataSource must match dataSourceRef")
	}
}

func checkDataSource(f check.Field, source corev1.TypedLocalObjectReference) {
	group := ptr.Deref(source.APIGroup, "")
	f.At("name").Require(source.Name != "")
	f.At("kind").Require(source.Kind != "")
	f.At("apiGroup").Is(group, check.DNSSubdomain)
	f.Want(group != "" || source.Kind == "PersistentVolumeClaim", source.Kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
}

// validateClaimUpdate refuses changes to immutable fields. It copies the changes that are allowed onto the old spec,
// which must then equal the new one.
func validateClaimUpdate(f check.Field, c, old claim) {
	allowed := old.Spec.DeepCopy()
	check.Default(&allowed.VolumeName, c.Spec.VolumeName)
	check.Default(&allowed.StorageClassName, c.Spec.StorageClassName)
	request := c.Spec.Resources.Requests.Storage()
	if old.Status.Phase == corev1.ClaimBound {
		allowed.Resources.Requests[corev1.ResourceStorage] = *request
		allowed.VolumeAttributesClassName = c.Spec.VolumeAttributesClassName
	}
	f.At("spec").Forbid(!equality.Semantic.DeepEqual(allowed, &c.Spec),
		"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	f.At("spec.resources.requests.storage").Forbid(request.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && request.Cmp(*old.Status.Capacity.Storage()) <= 0,
		"field can not be less than status.capacity")
	f.At("volumeMode").Immutable(c.Spec.VolumeMode, old.Spec.VolumeMode)
}

func checkClaimStatus(f check.Field, s *corev1.PersistentVolumeClaimStatus) {
	for name, size := range s.Capacity {
		f.At("capacity").Key(string(name)).Is(size, check.Amount)
	}
	for name, size := range s.AllocatedResources {
		podspec.CheckResourceName(f.At("allocatedResources"), name, "storage")
		f.At("allocatedResources").Key(string(name)).Is(size, check.Amount)
	}
	for name, state := range s.AllocatedResourceStatuses {
		podspec.CheckResourceName(f.At("allocatedResourceStatuses"), name, "storage")
		f.At("allocatedResourceStatuses").Is(&state,
			check.OneOf("ControllerResizeInProgress", "ControllerResizeInfeasible", "NodeResizeInProgress", "NodeResizeInfeasible", "NodeResizePending"))
	}
}

func phaseCell[P ~string](obj store.Object, phase P) string {
	if obj.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return string(phase)
}

func capacityCell(capacity map[corev1.ResourceName]resource.Quantity) string {
	if size, ok := capacity[corev1.ResourceStorage]; ok {
		return size.String()
	}
	return ""
}

func accessModesCell(modes []corev1.PersistentVolumeAccessMode) string {
	short := map[corev1.PersistentVolumeAccessMode]string{
		corev1.ReadWriteOnce: "RWO", corev1.ReadOnlyMany: "ROX", corev1.ReadWriteMany: "RWX", corev1.ReadWriteOncePod: "RWOP",
	}
	names := make([]string, len(modes))
	for i, mode := range modes {
		names[i] = short[mode]
	}
	return strings.Join(names, ",")
}
