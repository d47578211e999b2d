package localvolume

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/action"
)

func oneNode() observation {
	return observation{
		now:   time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		set:   &v1alpha1.LocalVolumeSet{ObjectMeta: metav1.ObjectMeta{Name: "s", Finalizers: []string{v1alpha1.Finalizer}}, Spec: v1alpha1.LocalVolumeSetSpec{Paths: []string{"/mnt/a"}}},
		nodes: []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "n"}}},
	}
}

func TestWithNoRootTheFeatureIsOff(t *testing.T) {
	if d := decide(oneNode(), Settings{}); len(d.chains) > 0 || d.status.Problems[0].Reason != reasonOff {
		t.Errorf("got %+v", d)
	}
}

func TestAWipeThatCannotStartBlocksADeletionAloud(t *testing.T) {
	o, settings := oneNode(), Settings{Roots: []string{"/mnt"}}
	began := metav1.NewTime(o.now)
	o.set.DeletionTimestamp, o.set.Spec.ReclaimPolicy = &began, corev1.PersistentVolumeReclaimDelete
	v := (&decider{observation: o}).volume("v", slot{"n", "/mnt/a"})
	v.Finalizers, v.DeletionTimestamp, v.Spec.ClaimRef, v.Status.Phase = []string{finalizerWipe}, &began, &corev1.ObjectReference{UID: "c"}, corev1.VolumeReleased
	o.volumes = []corev1.PersistentVolume{*v}
	job := decide(o, settings).chains[0].Actions[0].(action.Create).Object.(*batchv1.Job)
	job.CreationTimestamp, o.jobs, o.now = began, map[string]*batchv1.Job{job.Name: job}, o.now.Add(time.Hour)
	for ready, want := range []string{reasonWipeFailed, "AsExpected"} {
		job.Status.Ready = new(int32(ready))
		if got := meta.FindStatusCondition(decide(o, settings).status.Conditions, v1alpha1.ConditionDeletionBlocked); got.Reason != want {
			t.Errorf("with %d ready pods: %+v, want %s", ready, got, want)
		}
	}
}
