package render

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

const (
	annotationRevision = "etcd.holdfast.dev/revision"
	annotationLayout   = "etcd.holdfast.dev/layout"
)

// AppliedSpec is the part of the spec that the operator has accepted and that pods and claims are made from.
type AppliedSpec struct {
	// Domain is the Kubernetes cluster's domain at the founding. It is part of every member's identity, and can be
	// empty after a migration.
	Domain string `json:"domain"`
	// Layout counts the moves to other storage. A pod or claim with a lower number has yet to be moved.
	Layout  int     `json:"layout,omitempty"`
	Process Process `json:"process"`
	Storage Storage `json:"storage,omitzero"`
	// TLSSpec is the last spec.tls, whose Secrets and times still hold once it has been removed from the spec.
	TLSSpec *v1alpha1.TLS `json:"tlsSpec,omitempty"`
	// Legacy is set for a cluster that was migrated in place.
	Legacy Legacy `json:"inherited,omitzero"`
}

// Process is what a restart can change.
type Process struct {
	Repository string               `json:"repository"`
	Version    string               `json:"version"`
	Options    []string             `json:"options,omitempty"`
	Pod        v1alpha1.PodTemplate `json:"pod,omitzero"`
	TLS        *TLS                 `json:"tls,omitempty"`
	// Restart is the time of the last `kubectl rollout restart`.
	Restart string `json:"restart,omitempty"`
}

// Storage is spec.storage without its policies. The zero value is an emptyDir.
type Storage struct {
	v1alpha1.Claim `json:",inline"`
	Volume         *corev1.VolumeSource `json:"volume,omitempty"`
}

// ProcessOf takes the process from a spec. It has no TLS, which is reached in stages.
func ProcessOf(spec v1alpha1.EtcdClusterSpec) Process {
	p := Process{Repository: spec.ImageRepository, Version: "v" + strings.TrimPrefix(spec.Version, "v"), Options: spec.EtcdOptions}
	if spec.PodTemplate != nil {
		p.Pod = *spec.PodTemplate
	}
	return asStored(p)
}

// StorageOf takes the storage from a spec, so that two ways to write the same thing give the same value.
func StorageOf(spec v1alpha1.EtcdClusterSpec) Storage {
	if spec.Storage == nil {
		return Storage{}
	}
	given := spec.Storage.DeepCopy()
	s := Storage{Claim: given.Claim, Volume: given.Volume}
	if s.Mode() == v1alpha1.StorageClaims && s.AccessModes == "" {
		s.AccessModes = corev1.ReadWriteOnce
	}
	if template := s.VolumeClaimTemplate; template != nil && s.StorageClassName == nil {
		s.StorageClassName = template.Spec.StorageClassName
	}
	return asStored(s)
}

// asStored is a value as it comes back from the record. An empty map does not, and must not count as a change.
func asStored[T any](value T) (stored T) {
	if err := json.Unmarshal([]byte(encode(value)), &stored); err != nil {
		panic(err)
	}
	return stored
}

// Mode classifies the storage.
func (s Storage) Mode() v1alpha1.StorageMode {
	switch {
	case s.Volume != nil && !goesWithPod(*s.Volume):
		return v1alpha1.StorageVolume
	case s.ClaimName != "":
		return v1alpha1.StorageSharedClaim
	case s.Volume == nil && s.VolumeSize != nil:
		return v1alpha1.StorageClaims
	}
	return v1alpha1.StorageTemporary
}

// UsersClaim is the name of the user's claim that the members share, or empty.
func (s Storage) UsersClaim() string {
	if s.Volume != nil && s.Volume.PersistentVolumeClaim != nil {
		return s.Volume.PersistentVolumeClaim.ClaimName
	}
	return s.ClaimName
}

func goesWithPod(v corev1.VolumeSource) bool { return v.EmptyDir != nil || v.Ephemeral != nil }

// Temporary says whether a pod's data goes with the pod.
func Temporary(pod *corev1.Pod) bool { return goesWithPod(dataSource(pod)) }

// MountedClaim is the name of the claim that holds a pod's data, if one does.
func MountedClaim(pod *corev1.Pod) string {
	if claim := dataSource(pod).PersistentVolumeClaim; claim != nil {
		return claim.ClaimName
	}
	return ""
}

func dataSource(pod *corev1.Pod) corev1.VolumeSource {
	for _, v := range pod.Spec.Volumes {
		if v.Name == DataVolume {
			return v.VolumeSource
		}
	}
	// An older operator's pod may keep its data in the container, which lasts no longer.
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

// Runs says whether a pod was made from this process. The agent's image is no part of that, so an upgrade of the
// operator restarts nothing.
func (p Process) Runs(pod *corev1.Pod) bool { return pod.Annotations[annotationRevision] == digest(p) }

// SetsQuota says whether the user has chosen etcd's quota.
func (p Process) SetsQuota() bool {
	for _, option := range p.Options {
		if strings.HasPrefix(option, "--quota-backend-bytes=") {
			return true
		}
	}
	return false
}

// LayoutOf is the layout that a pod or a claim was made for.
func LayoutOf(o metav1.Object) int {
	layout, _ := strconv.Atoi(o.GetAnnotations()[annotationLayout])
	return layout
}

func digest[T any](value T) string { return protocol.Digest(encode(value)) }

// encode is for API types and structs of them, which always marshal.
func encode[T any](value T) string {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(content)
}

// overlay merges two maps into a new one; the second wins.
func overlay(under, over map[string]string) map[string]string {
	merged := make(map[string]string, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
