package render

import (
	"cmp"
	"encoding/json"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// These annotations record what a StatefulSet was made from. They are compared instead of its spec, to which the API
// server adds defaults and webhooks may add more.
const (
	annotationAppliedSpec = "etcd.holdfast.dev/shape"
	annotationPods        = "etcd.holdfast.dev/pod-template"
	annotationClaims      = "etcd.holdfast.dev/claim-template"
	annotationGeneration  = "etcd.holdfast.dev/generation"
)

// StatefulSet builds the cluster's StatefulSet. It is Parallel and OnDelete, so that pods come back without the
// operator, and only the operator restarts them.
func (n Names) StatefulSet(s state.AppliedSpec, replicas int, agentImage string) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{
		ObjectMeta: n.meta(n.Name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:             new(int32(replicas)),
			ServiceName:          n.Name,
			Selector:             &metav1.LabelSelector{MatchLabels: n.Selector()},
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template:             podTemplate(n, s, agentImage),
			VolumeClaimTemplates: claimTemplates(n, s),
		},
	}
	adoptLegacyPods(set, s, agentImage)
	set.Annotations = map[string]string{
		annotationAppliedSpec: state.JSON(s),
		annotationPods:        digest(set.Spec.Template),
		annotationClaims:      digest(set.Spec.VolumeClaimTemplates),
		annotationGeneration:  "1",
	}
	return set
}

func claimTemplates(n Names, s state.AppliedSpec) []corev1.PersistentVolumeClaim {
	if s.Storage.Mode() != v1alpha1.StorageClaims {
		return nil
	}
	claim := newClaim(s.Storage.Claim, n.labels(), n.Selector())
	claim.Name, claim.Annotations[annotationLayout] = DataVolume, strconv.Itoa(s.Layout)
	return []corev1.PersistentVolumeClaim{claim}
}

// newClaim builds a PVC, with no name yet, from its spec. The user's labels override the labels in usual, but not those
// in selector.
func newClaim(spec v1alpha1.Claim, usual, selector map[string]string) corev1.PersistentVolumeClaim {
	user := cmp.Or(spec.VolumeClaimTemplate.DeepCopy(), &v1alpha1.ClaimTemplate{})
	claim := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Labels: overlay(overlay(usual, user.Metadata.Labels), selector), Annotations: overlay(user.Metadata.Annotations, nil)},
		Spec:       user.Spec,
	}
	if spec.AccessModes != "" || len(claim.Spec.AccessModes) == 0 {
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{cmp.Or(spec.AccessModes, corev1.ReadWriteOnce)}
	}
	claim.Spec.StorageClassName = cmp.Or(spec.StorageClassName, claim.Spec.StorageClassName)
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *spec.VolumeSize}
	return claim
}

// AppliedSpecOf reads back the applied spec that a StatefulSet was made from, for a cluster whose plan ConfigMap was
// deleted. It returns false if the spec cannot be read back.
func AppliedSpecOf(set *appsv1.StatefulSet) (state.AppliedSpec, bool) {
	var s state.AppliedSpec
	err := json.Unmarshal([]byte(set.Annotations[annotationAppliedSpec]), &s)
	return s, err == nil
}

// SameClaims reports whether two StatefulSets have the same volumeClaimTemplates, which Kubernetes does not let an
// update change.
func SameClaims(have, want *appsv1.StatefulSet) bool {
	return have.Annotations[annotationClaims] == want.Annotations[annotationClaims]
}

// UpdatedSet returns have updated to match want, or nil if it already matches. A metadata.generation that the operator
// did not write means that someone edited the StatefulSet, and the edit is undone.
func UpdatedSet(have, want *appsv1.StatefulSet) *appsv1.StatefulSet {
	generation := have.Generation
	sameSpec := have.Annotations[annotationPods] == want.Annotations[annotationPods] && *have.Spec.Replicas == *want.Spec.Replicas
	if !sameSpec {
		generation++
	} else if have.Annotations[annotationAppliedSpec] == want.Annotations[annotationAppliedSpec] &&
		have.Annotations[annotationGeneration] == strconv.FormatInt(generation, 10) {
		return nil
	}
	next := have.DeepCopy()
	next.Annotations = overlay(have.Annotations, want.Annotations)
	next.Annotations[annotationGeneration] = strconv.FormatInt(generation, 10)
	next.Spec.Replicas, next.Spec.Template, next.Spec.UpdateStrategy = want.Spec.Replicas, want.Spec.Template, want.Spec.UpdateStrategy
	next.Spec.PersistentVolumeClaimRetentionPolicy, next.Spec.Ordinals = nil, nil
	return next
}
