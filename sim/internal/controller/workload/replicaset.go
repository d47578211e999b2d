package workload

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

var replicaSetKind = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")

type replicaSets struct {
	controller.Env
	*queue
}

// NewReplicaSets returns the ReplicaSet controller.
func NewReplicaSets(env controller.Env) controller.Runner {
	c := &replicaSets{Env: env}
	c.queue = controller.NewQueue(env, c.sync)
	controller.Watch(c.queue, env.Informers.Apps().V1().ReplicaSets().Informer())
	watchOwned(c.queue, env.Informers.Core().V1().Pods().Informer(), replicaSetKind)
	return c
}

func (c *replicaSets) sync(ctx context.Context, key cache.ObjectName) error {
	set, err := c.Client.AppsV1().ReplicaSets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil || set.DeletionTimestamp != nil {
		return controller.IgnoreNotFound(err)
	}
	pods, err := c.claimPods(ctx, set)
	if err != nil {
		return err
	}
	// A sync that changes pods is followed by another, which reports the change.
	failure := c.resize(ctx, set, pods)
	return errors.Join(failure, c.writeStatus(ctx, set, pods, failure))
}

// claimPods returns the ReplicaSet's active pods. It adopts orphaned pods that match the selector, and releases pods
// that no longer do.
func (c *replicaSets) claimPods(ctx context.Context, set *appsv1.ReplicaSet) ([]*corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	if err != nil {
		return nil, err
	}
	all, err := c.SelectedPods(ctx, set.Namespace, &metav1.LabelSelector{})
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for _, pod := range only(all, active) {
		matches, owned := selector.Matches(labels.Set(pod.Labels)), metav1.IsControlledBy(pod, set)
		if owned && !matches || matches && metav1.GetControllerOfNoCopy(pod) == nil {
			pod.OwnerReferences = slices.DeleteFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == set.UID })
			if owned = matches; owned {
				// Check that the ReplicaSet still exists before adopting: its deletion a moment ago may be what
				// orphaned the pod.
				live, err := c.Client.AppsV1().ReplicaSets(set.Namespace).Get(ctx, set.Name, metav1.GetOptions{})
				if err != nil || live.ResourceVersion != set.ResourceVersion {
					return nil, errors.Join(errStale, err)
				}
				pod.OwnerReferences = append(pod.OwnerReferences, *metav1.NewControllerRef(set, replicaSetKind))
			}
			if _, err := c.Client.CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{}); err != nil {
				return nil, err
			}
		}
		if owned {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

var errStale = errors.New("the owner has changed meanwhile")

func (c *replicaSets) resize(ctx context.Context, set *appsv1.ReplicaSet, pods []*corev1.Pod) error {
	wanted := int(*set.Spec.Replicas)
	for range wanted - len(pods) {
		if err := createPod(ctx, c.Env, set, replicaSetKind, &set.Spec.Template); err != nil {
			return err
		}
	}
	sortForScaleDown(pods)
	for _, pod := range pods[min(wanted, len(pods)):] {
		if err := deletePod(ctx, c.Env, set, pod); err != nil {
			return err
		}
	}
	return nil
}

func (c *replicaSets) writeStatus(ctx context.Context, set *appsv1.ReplicaSet, pods []*corev1.Pod, failure error) error {
	status := appsv1.ReplicaSetStatus{
		ObservedGeneration: set.Generation, Replicas: int32(len(pods)), FullyLabeledReplicas: int32(len(pods)), ReadyReplicas: count(pods, podstate.ReadyAndNotDeleted),
	}
	status.AvailableReplicas = count(pods, func(pod *corev1.Pod) bool { return availableNow(c.Env, c.queue, set, pod, set.Spec.MinReadySeconds) })
	// The condition stays as it was first written for as long as the failures go on.
	if failure != nil && len(set.Status.Conditions) > 0 {
		status.Conditions = set.Status.Conditions
	} else if failure != nil {
		status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Message: failure.Error(), LastTransitionTime: metav1.Now(),
			Reason: map[bool]string{true: "FailedCreate", false: "FailedDelete"}[len(pods) < int(*set.Spec.Replicas)],
		}}
	}
	if equality.Semantic.DeepEqual(status, set.Status) {
		return nil
	}
	set.Status = status
	_, err := c.Client.AppsV1().ReplicaSets(set.Namespace).UpdateStatus(ctx, set, metav1.UpdateOptions{})
	return controller.IgnoreNotFound(err)
}
