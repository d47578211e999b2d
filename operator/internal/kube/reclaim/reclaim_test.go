package reclaim_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/kube/reclaim"
)

func TestTheRule(t *testing.T) {
	claimed, reserved := &corev1.ObjectReference{Name: "c", UID: "u"}, &corev1.ObjectReference{Name: "c"}
	for _, c := range []struct {
		phase  corev1.PersistentVolumePhase
		policy corev1.PersistentVolumeReclaimPolicy
		ref    *corev1.ObjectReference
		used   bool
		want   reclaim.Status
	}{
		{"Pending", "Retain", nil, false, reclaim.Unused},
		{"Available", "Retain", nil, false, reclaim.Unused},
		{"Available", "Delete", reserved, false, reclaim.Unused},
		{"Available", "Delete", claimed, false, reclaim.InUse},
		{"Available", "Delete", nil, true, reclaim.Retained},
		{"Bound", "Delete", claimed, true, reclaim.InUse},
		{"Released", "Delete", claimed, true, reclaim.Reclaiming},
		{"Released", "Delete", nil, false, reclaim.Retained},
		{"Released", "Retain", claimed, true, reclaim.Retained},
		{"Failed", "Delete", claimed, true, reclaim.Retained},
	} {
		v := &corev1.PersistentVolume{
			Spec:   corev1.PersistentVolumeSpec{PersistentVolumeReclaimPolicy: c.policy, ClaimRef: c.ref},
			Status: corev1.PersistentVolumeStatus{Phase: c.phase},
		}
		if got := reclaim.Classify(v, c.used).Status; got != c.want {
			t.Errorf("%+v has the fate %d", c, got)
		}
	}
}
