package localvolume

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

func oneNode() observation {
	return observation{
		now:   time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		set:   &v1alpha1.LocalVolumeSet{ObjectMeta: metav1.ObjectMeta{Name: "s", Finalizers: []string{v1alpha1.Finalizer}}, Spec: v1alpha1.LocalVolumeSetSpec{Paths: []string{"/mnt/a"}}},
		nodes: []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "n"}}},
	}
}

func TestWithNoRootTheFeatureIsOff(t *testing.T) {
	if d := decide(oneNode(), Settings{}); len(d.chains) > 0 || d.status.Problems[0].Reason != reason.LocalVolumesOff {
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
	for ready, want := range []string{reason.WipeFailed, "AsExpected"} {
		job.Status.Ready = new(int32(ready))
		if got := meta.FindStatusCondition(decide(o, settings).status.Conditions, v1alpha1.ConditionDeletionBlocked); got.Reason != want {
			t.Errorf("with %d ready pods: %+v, want %s", ready, got, want)
		}
	}
}

func TestAJobEndsWithItsAgentThoughASidecarRunsOn(t *testing.T) {
	for code, message := range []string{"", "it is not empty"} {
		o := oneNode()
		job := (&decider{observation: o, Settings: Settings{Roots: []string{"/mnt"}}}).job("j", "check", slot{"n", "/mnt/a"})
		o.jobs, o.failures = map[string]*batchv1.Job{job.Name: job}, map[string]string{}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{batchv1.JobNameLabel: job.Name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
		}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "a-proxy"}, {Name: "check"}}
		if o.noteExit(pod); finished(job) {
			t.Error("the Job has ended before its agent")
		}
		pod.Status.ContainerStatuses[1].State.Terminated = &corev1.ContainerStateTerminated{ExitCode: int32(code), Message: message}
		if o.noteExit(pod); !finished(job) || succeeded(job) != (code == 0) || o.failures[job.Name] != message {
			t.Errorf("after the exit code %d, the Job has %+v and the failures are %v", code, job.Status, o.failures)
		}
	}
}
