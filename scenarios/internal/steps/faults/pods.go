package faults

import (
	"errors"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func podSteps() []step.Step {
	return step.Topic("Pods and nodes", true,
		step.New(step.Pods+` (?:is|are) deleted(?: at once)?`, `every pod is deleted at once`, DeletePods),
		step.New(step.Pods+` (?:is|are) left in phase Succeeded`, `every pod is left in phase Succeeded`, succeedPods),
		step.New(step.Pods+` (?:is|are) killed with SIGKILL`, `the leader is killed with SIGKILL`, killPods, world.NodeAccess),
		step.New(step.Pods+` (?:is|are) frozen`, `pod "demo-1" is frozen`, freezePods, world.NodeAccess),
		step.New(`every pod is evicted as soon as the budget allows`, `every pod is evicted as soon as the budget allows`, evictAll),
		step.New(`the budget refuses to let pod `+step.Name+` be evicted`, `the budget refuses to let pod "demo-0" be evicted`, evictionRefused),
		step.New(`etcd is slow to start in pod `+step.Name, `etcd is slow to start in pod "demo-1"`, delayStart, world.SlowStart),
		step.New(`pod `+step.Name+` outlasts its liveness probe, and then finishes starting`, `pod "demo-1" outlasts its liveness probe, and then finishes starting`, outlastProbe, world.SlowStart),
	)
}

// DeletePods deletes the pods that phrase names, such as `every pod` (see [step.Pods]). It does not wait for them to
// go.
func DeletePods(s *scene.Scene, phrase string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		s.Cluster.InjectDeletion(pod)
		return client.IgnoreNotFound(s.Kube.Delete(s.Ctx, pod))
	})
}

// succeedPods sets the phase of pods to Succeeded, as a node's graceful shutdown does, and waits until they are deleted.
func succeedPods(s *scene.Scene, phrase string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		s.Recorder.MarkOwnDeletion(pod)
		return s.Eventually("the StatefulSet to take "+pod.Name+" for ended", func() error {
			now, err := s.Cluster.Pod(pod.Name)
			if err != nil || now.UID != pod.UID || now.DeletionTimestamp != nil {
				return client.IgnoreNotFound(err)
			}
			now.Status.Phase = corev1.PodSucceeded
			return errors.Join(s.Kube.Status().Update(s.Ctx, now), errors.New("it is still there"))
		})
	})
}

func killPods(s *scene.Scene, phrase string) error {
	picked, err := selectPods(s, phrase)
	if err != nil {
		return err
	}
	return Kill(s, picked...)
}

func freezePods(s *scene.Scene, phrase string) error {
	return EachPod(s, phrase, func(pod *corev1.Pod) error {
		// Ignore errors from SIGCONT, since the container may be killed before the fault ends, leaving no process to
		// resume.
		s.AddFault(pod.Name+" is frozen", func() { _ = s.World.Signal(s.Ctx, pod, syscall.SIGCONT) })
		if err := s.World.Signal(s.Ctx, pod, syscall.SIGSTOP); err != nil {
			return err
		}
		return s.Eventually(pod.Name+" to fail its readiness probe", func() error {
			now, err := s.Cluster.Pod(pod.Name)
			return errors.Join(err, scene.Expect(!recorder.Ready(now), "it is ready"))
		})
	})
}

func evict(s *scene.Scene, pod *corev1.Pod, dryRun ...string) error {
	return s.Core.PolicyV1().Evictions(pod.Namespace).Evict(s.Ctx, &policyv1.Eviction{
		ObjectMeta: s.Cluster.Meta(pod.Name), DeleteOptions: &metav1.DeleteOptions{DryRun: dryRun},
	})
}

// evictAll evicts each pod as soon as the PodDisruptionBudget allows, like a drain of one node after another. A later
// check verifies that no eviction broke quorum.
func evictAll(s *scene.Scene) error {
	return EachPod(s, "every pod", func(pod *corev1.Pod) error {
		return s.Eventually("the eviction of "+pod.Name, func() error { return client.IgnoreNotFound(evict(s, pod)) })
	})
}

func evictionRefused(s *scene.Scene, name string) error {
	return s.Eventually("the budget to refuse", func() error {
		pod, err := s.Cluster.Pod(name)
		if err == nil {
			err = evict(s, pod, metav1.DryRunAll)
		}
		return scene.Expect(apierrors.IsTooManyRequests(err), "the eviction got the answer %v", err)
	})
}

func delayStart(s *scene.Scene, pod string) error {
	s.AddFault(pod+" is slow to start", s.World.HoldStart(s.Cluster.Key.Namespace, pod))
	return nil
}

// outlastProbe checks that a pod which is slow to start is not restarted, for one and a half times as long as its
// liveness probe may fail. It then lets etcd start.
func outlastProbe(s *scene.Scene, name string) error {
	var pod *corev1.Pod
	err := s.Eventually("a new pod", func() (err error) {
		pod, err = s.Cluster.Pod(name)
		return errors.Join(err, scene.Expect(pod.UID != s.Cluster.Baseline.Pods[name].UID && recorder.Running(pod), "none runs"))
	})
	if err != nil {
		return err
	}
	probe := pod.Spec.Containers[0].LivenessProbe
	err = s.Consistently("etcd to be left to start", s.Pace.Second*time.Duration(probe.PeriodSeconds*probe.FailureThreshold)*3/2, func() error {
		now, err := s.Cluster.Pod(name)
		return errors.Join(err, scene.Expect(now.UID == pod.UID && recorder.Restarts(now) == 0, "it was restarted"), scene.Expect(!recorder.Ready(now), "it has started"))
	})
	return errors.Join(err, s.EndFault(name+" is slow to start"))
}
