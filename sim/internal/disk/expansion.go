package disk

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These are the parameters that a storage class of the simulator's driver may have.
const (
	ExpansionParameter = "sim.holdfast.dev/expansion"
	MaxSizeParameter   = "sim.holdfast.dev/max-size"
)

// Expansion is how the driver treats a request for more space.
type Expansion string

// These are the values of ExpansionParameter, which sim.ExpansionParameter describes.
const (
	Online  Expansion = "online"
	Offline Expansion = "offline"
	Slow    Expansion = "slow"
	Never   Expansion = "never"
	Error   Expansion = "error"
)

// Parameters holds the parsed parameters of a StorageClass of the simulator's CSI driver.
type Parameters struct {
	Expansion Expansion
	MaxSize   *resource.Quantity
}

// ParseParameters reads the parameters of a storage class, and ignores those that are not the driver's.
func ParseParameters(parameters map[string]string) (Parameters, error) {
	p := Parameters{Expansion: Online}
	if text, ok := parameters[ExpansionParameter]; ok {
		p.Expansion = Expansion(text)
	}
	if all := []Expansion{Online, Offline, Slow, Never, Error}; !slices.Contains(all, p.Expansion) {
		return p, fmt.Errorf("parameter %s is %q: use one of %v", ExpansionParameter, p.Expansion, all)
	}
	if text, ok := parameters[MaxSizeParameter]; ok {
		size, err := resource.ParseQuantity(text)
		if err != nil || size.Sign() <= 0 {
			return p, fmt.Errorf("parameter %s is %q: use a positive quantity, such as 20Gi", MaxSizeParameter, text)
		}
		p.MaxSize = &size
	}
	return p, nil
}

// Admit returns an error for a size above the class's maximum.
func (p Parameters) Admit(size resource.Quantity) error {
	if p.MaxSize != nil && size.Cmp(*p.MaxSize) > 0 {
		return fmt.Errorf("rpc error: code = OutOfRange desc = requested size %s exceeds the maximum of %s", &size, p.MaxSize)
	}
	return nil
}

// ResizeState returns the stage of a PVC's expansion, from status.allocatedResourceStatuses, or "" if there is none.
func ResizeState(claim *corev1.PersistentVolumeClaim) corev1.ClaimResourceStatus {
	return claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]
}

// SetResizeState sets the stage of a PVC's expansion, or clears it if state is "", and replaces the PVC's resize
// conditions with the given ones.
func SetResizeState(claim *corev1.PersistentVolumeClaim, state corev1.ClaimResourceStatus, conditions ...corev1.PersistentVolumeClaimCondition) {
	status := &claim.Status
	status.AllocatedResourceStatuses = nil
	if state != "" {
		status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: state}
	}
	for i := range conditions {
		c := &conditions[i]
		c.Status, c.LastTransitionTime = corev1.ConditionTrue, metav1.Now().Rfc3339Copy()
		for _, old := range status.Conditions {
			if old.Type == c.Type {
				c.LastTransitionTime = old.LastTransitionTime
			}
		}
	}
	status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		switch c.Type {
		case corev1.PersistentVolumeClaimResizing, corev1.PersistentVolumeClaimFileSystemResizePending,
			corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimNodeResizeError:
			return true
		}
		return false
	}), conditions...)
}
