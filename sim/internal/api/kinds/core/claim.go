package core

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

type claim = *corev1.PersistentVolumeClaim

func claimRules() rules.Kind[claim] {
	return rules.Kind[claim]{
		ShortNames:     []string{"pvc"},
		Defaults:       DefaultClaim,
		Create:         DefaultClaim,
		Validate:       func(c claim) field.ErrorList { return ValidateClaimSpec(rules.Spec, &c.Spec) },
		ValidateUpdate: validateClaimUpdate,
		ValidateStatus: validateClaimStatus,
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

// DefaultClaim fills in the defaults of a PVC, or of a StatefulSet's claim template.
func DefaultClaim(c claim) {
	rules.Default(&c.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	rules.Default(&c.Status.Phase, corev1.ClaimPending)
}

// ValidateClaimSpec checks the spec of a PVC, or of a StatefulSet's claim template.
func ValidateClaimSpec(path *field.Path, spec *corev1.PersistentVolumeClaimSpec) field.ErrorList {
	var p rules.Problems
	checkAccessModes(&p, path.Child("accessModes"), spec.AccessModes)
	checkSize(&p, path.Child("resources").Key("storage"), spec.Resources.Requests)
	p.Add(metavalidation.ValidateLabelSelector(spec.Selector, metavalidation.LabelSelectorValidationOptions{}, path.Child("selector"))...)
	p.Add(rules.OneOf(path.Child("volumeMode"), *spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)...)
	if class := ptr.Deref(spec.StorageClassName, ""); class != "" {
		p.Invalid(path.Child("storageClassName"), class, validation.IsDNS1123Subdomain(class)...)
	}
	return p.List
}

func checkAccessModes(p *rules.Problems, path *field.Path, modes []corev1.PersistentVolumeAccessMode) {
	if len(modes) == 0 {
		p.Add(field.Required(path, "at least 1 access mode is required"))
	}
	for _, mode := range modes {
		p.Add(rules.OneOf(path, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)...)
	}
	other := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadWriteOncePod }
	if slices.Contains(modes, corev1.ReadWriteOncePod) && slices.ContainsFunc(modes, other) {
		p.Add(field.Forbidden(path, "may not use ReadWriteOncePod with other access modes"))
	}
}

func checkSize(p *rules.Problems, path *field.Path, resources corev1.ResourceList) {
	size, ok := resources[corev1.ResourceStorage]
	p.Require(path, ok)
	if ok && size.Sign() <= 0 {
		p.Invalid(path, size.String(), "must be greater than zero")
	}
}

// validateClaimUpdate refuses changes to immutable fields. It copies the changes that are allowed onto the old spec,
// which must then equal the new one.
func validateClaimUpdate(c, old claim) field.ErrorList {
	allowed := old.Spec.DeepCopy()
	rules.Default(&allowed.VolumeName, c.Spec.VolumeName)
	rules.Default(&allowed.StorageClassName, c.Spec.StorageClassName)
	request := c.Spec.Resources.Requests.Storage()
	if old.Status.Phase == corev1.ClaimBound {
		allowed.Resources.Requests[corev1.ResourceStorage] = *request
		allowed.VolumeAttributesClassName = c.Spec.VolumeAttributesClassName
	}
	var p rules.Problems
	if !equality.Semantic.DeepEqual(allowed, &c.Spec) {
		p.Add(field.Forbidden(rules.Spec, "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims"))
	}
	if request.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && request.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		p.Add(field.Forbidden(rules.Spec.Child("resources", "requests", "storage"), "field can not be less than status.capacity"))
	}
	return p.List
}

func validateClaimStatus(c claim) field.ErrorList {
	var p rules.Problems
	for _, status := range c.Status.AllocatedResourceStatuses {
		p.Add(rules.OneOf(field.NewPath("status", "allocatedResourceStatuses"), status,
			corev1.PersistentVolumeClaimControllerResizeInProgress, corev1.PersistentVolumeClaimControllerResizeInfeasible,
			corev1.PersistentVolumeClaimNodeResizeInProgress, corev1.PersistentVolumeClaimNodeResizeInfeasible,
			corev1.PersistentVolumeClaimNodeResizePending)...)
	}
	return p.List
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
