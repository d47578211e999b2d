package workload

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

const (
	firstJobBackOff = 10 * time.Second
	maxJobBackOff   = 10 * time.Minute
)

// tracked reports whether a pod still has the Job tracking finalizer, which means that its result has not been counted.
func tracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func (c *jobs) release(ctx context.Context, pod *corev1.Pod) error {
	patch := `{"metadata":{"$deleteFromPrimitiveList/finalizers":["` + batchv1.JobTrackingFinalizer + `"]}}`
	_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	return controller.IgnoreNotFound(err)
}

// releaseOrphans removes the tracking finalizer from pods that no Job will count: those with no controller, and those of
// an earlier Job of this name.
func (c *jobs) releaseOrphans(ctx context.Context, key cache.ObjectName, pods []*corev1.Pod, live types.UID) error {
	for _, pod := range only(pods, tracked) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner == nil || owner.Name == key.Name && owner.UID != live {
			if err := c.release(ctx, pod); err != nil {
				return err
			}
		}
	}
	return nil
}

// countFinishedPods counts each finished pod exactly once, though any write may fail and the pod may be deleted. The pod is
// first listed in the status, then loses its finalizer, and only then is added to a counter.
func (p *jobSync) countFinishedPods(ctx context.Context) error {
	if p.job.Status.UncountedTerminatedPods == nil {
		p.job.Status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	ended := only(p.pods, func(pod *corev1.Pod) bool {
		return tracked(pod) && (podstate.Finished(pod) || !active(pod) && *p.job.Spec.PodReplacementPolicy != batchv1.Failed)
	})
	noted := p.job.Status.UncountedTerminatedPods
	for _, pod := range ended {
		switch {
		case slices.Contains(noted.Succeeded, pod.UID) || slices.Contains(noted.Failed, pod.UID):
		case pod.Status.Phase == corev1.PodSucceeded && p.indexed(): // Its index is recorded instead.
		case pod.Status.Phase == corev1.PodSucceeded:
			noted.Succeeded = append(noted.Succeeded, pod.UID)
		case p.failureAction(pod) != batchv1.PodFailurePolicyActionIgnore:
			noted.Failed = append(noted.Failed, pod.UID)
			if p.failureAction(pod) == batchv1.PodFailurePolicyActionFailJob && p.condition(batchv1.JobSuccessCriteriaMet) == nil {
				p.setCondition(batchv1.JobFailureTarget, corev1.ConditionTrue, batchv1.JobReasonPodFailurePolicy, "Pod "+pod.Name+" has failed, and matches a FailJob rule")
			}
		}
	}
	if p.indexed() {
		p.noteIndexes(ended)
	}
	if len(ended) > 0 {
		if err := p.writeStatus(ctx); err != nil {
			return err
		}
	}
	for _, pod := range ended {
		if err := p.release(ctx, pod); err != nil {
			return err
		}
	}
	status := &p.job.Status
	status.Succeeded += int32(len(noted.Succeeded))
	status.Failed += int32(len(noted.Failed))
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	if len(noted.Failed) > 0 {
		backOff := min(firstJobBackOff<<min(status.Failed-1, 10), maxJobBackOff)
		p.retryAt.Store(p.key, time.Now().Add(p.Speed.Scale(backOff)))
	}
	return nil
}
