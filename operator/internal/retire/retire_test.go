package retire_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/retire"
)

func TestTheRule(t *testing.T) {
	claimed, reserved := &corev1.ObjectReference{Name: "c", UID: "u"}, &corev1.ObjectReference{Name: "c"}
	for _, c := range []struct {
		phase  corev1.PersistentVolumePhase
		policy corev1.PersistentVolumeReclaimPolicy
		ref    *corev1.ObjectReference
		used   bool
		want   retire.Fate
	}{
		{"Pending", "Retain", nil, false, retire.Unused},
		{"Available", "Retain", nil, false, retire.Unused},
		{"Available", "Delete", reserved, false, retire.Unused},
		{"Available", "Delete", claimed, false, retire.InUse},
		{"Available", "Delete", nil, true, retire.Kept},
		{"Bound", "Delete", claimed, true, retire.InUse},
		{"Released", "Delete", claimed, true, retire.Leaving},
		{"Released", "Delete", nil, false, retire.Kept},
		{"Released", "Retain", claimed, true, retire.Kept},
		{"Failed", "Delete", claimed, true, retire.Kept},
	} {
		v := &corev1.PersistentVolume{
			Spec:   corev1.PersistentVolumeSpec{PersistentVolumeReclaimPolicy: c.policy, ClaimRef: c.ref},
			Status: corev1.PersistentVolumeStatus{Phase: c.phase},
		}
		if got := retire.Judge(v, c.used).Fate; got != c.want {
			t.Errorf("%+v has the fate %d", c, got)
		}
	}
}
