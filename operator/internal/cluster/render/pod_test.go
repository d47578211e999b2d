package render

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

var (
	ownClaims   = state.Storage{Claim: v1alpha1.Claim{VolumeSize: new(resource.MustParse("1Gi"))}}
	sharedClaim = state.Storage{Claim: v1alpha1.Claim{ClaimName: "shared"}}
)

func TestMembersLeaveTheOwnersOnAUsersVolumeAlone(t *testing.T) {
	bySource := state.Storage{Volume: &corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "shared"}}}
	for _, storage := range []state.Storage{sharedClaim, bySource} {
		shape := state.AppliedSpec{Storage: storage, Process: state.Process{TLS: &state.TLS{}}}
		pod := podTemplate(demo, shape, "agent").Spec
		if pod.SecurityContext.FSGroup != nil {
			t.Errorf("on %s storage, the pod has %v", storage.Mode(), pod.SecurityContext)
		}
		i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Projected != nil })
		if mode := *pod.Volumes[i].Projected.DefaultMode; pod.SecurityContext.FSGroup == nil && mode&0o004 == 0 {
			t.Errorf("with no fsGroup, etcd cannot read root's files of the mode %o", mode)
		}
		shape.Process.Pod.Spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: new(int64(2000))}
		if s := podTemplate(demo, shape, "agent").Spec.SecurityContext; s.FSGroup == nil || *s.FSGroup != 2000 {
			t.Errorf("the user asked for an fsGroup, and the pod has %v", s)
		}
	}
	if s := podTemplate(demo, state.AppliedSpec{Storage: ownClaims}, "agent").Spec.SecurityContext; s.FSGroup == nil {
		t.Errorf("on a claim of its own, the pod has %v", s)
	}
}

// The cluster autoscaler moves a pod only if each of its emptyDirs is listed in this annotation.
func TestTheAutoscalerMayMoveAMemberWhoseDataStays(t *testing.T) {
	for _, storage := range []state.Storage{ownClaims, sharedClaim, {}} {
		pod := podTemplate(demo, state.AppliedSpec{Storage: storage}, "agent")
		listed := strings.Split(pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"], ",")
		held := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil && !slices.Contains(listed, v.Name) })
		if held != (storage.Mode() == v1alpha1.StorageTemporary) {
			t.Errorf("on %s storage, it may drop %q", storage.Mode(), listed)
		}
	}
}
