package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LocalVolumeSet offers disks or folders of nodes as local PersistentVolumes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=lvs
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Class",type=string,JSONPath=`.spec.storageClassName`
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=`.status.available`
// +kubebuilder:printcolumn:name="Bound",type=integer,JSONPath=`.status.bound`
// +kubebuilder:printcolumn:name="Released",type=integer,JSONPath=`.status.released`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40",message="metadata.name also names volumes and Jobs: use at most 40 characters"
type LocalVolumeSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec LocalVolumeSetSpec `json:"spec"`
	// +optional
	Status LocalVolumeSetStatus `json:"status,omitzero"`
}

// LocalVolumeSetList is a list of sets.
//
// +kubebuilder:object:root=true
type LocalVolumeSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LocalVolumeSet `json:"items"`
}

// LocalVolumeSetSpec asks for one volume for each path on each selected node.
type LocalVolumeSetSpec struct {
	// NodeSelector holds the labels that a node must have. Left out, every node is selected.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// StorageClassName is the class of the volumes.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change, since claims are bound by it: make another set"
	StorageClassName string `json:"storageClassName"`

	// ReclaimPolicy Delete wipes a volume when its claim has gone, and offers it again. Retain keeps its data.
	// A change reaches the volumes that are offered from then on, and those that are still unused.
	// +kubebuilder:validation:Enum=Retain;Delete
	// +kubebuilder:default=Retain
	// +optional
	ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy,omitempty"`

	// Capacity is the size that each volume is said to have. Nothing enforces it. A change reaches the same volumes as
	// one of reclaimPolicy.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity('0'))",message="must be greater than zero: give a size such as 100Gi"
	Capacity resource.Quantity `json:"capacity"`

	// Paths are the mounted disks or folders on each node. They must lie under a root that the manager's
	// --local-volume-root allows.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^(/[^/]+)+/?$') && !self.matches('/[.][.]?(/|$)')",message="must be an absolute path with no . or .. in it, like /mnt/disks/a"
	// +listType=set
	Paths []string `json:"paths"`
}

// LocalVolumeSetStatus counts the set's volumes by phase.
type LocalVolumeSetStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +optional
	Pending int32 `json:"pending"`
	// +optional
	Available int32 `json:"available"`
	// +optional
	Bound int32 `json:"bound"`
	// +optional
	Released int32 `json:"released"`
	// +optional
	Failed int32 `json:"failed"`
	// Problems lists the first 100 paths that are not offered, and why.
	// +listType=atomic
	// +optional
	Problems []PathProblem `json:"problems,omitempty"`
	// Conditions are Ready and DeletionBlocked.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PathProblem says why a path of a node is not offered.
type PathProblem struct {
	Node    string `json:"node"`
	Path    string `json:"path"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
