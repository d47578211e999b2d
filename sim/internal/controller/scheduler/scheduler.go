// Package scheduler places pods on nodes, and chooses the PVs of PVCs that wait for their first consumer. It never
// preempts.
package scheduler

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

type scheduler struct {
	controller.Env
	*controller.Queue[cache.ObjectName]
	pods       corelisters.PodLister
	nodes      corelisters.NodeLister
	namespaces corelisters.NamespaceLister
	volumes    corelisters.PersistentVolumeLister
	classes    storagelisters.StorageClassLister

	// mu serializes scheduling decisions, so that each one sees the results of the earlier ones.
	mu sync.Mutex
	// assumed holds the node of each pod whose binding the cache does not show yet.
	assumed map[types.UID]string
}

// New returns the default scheduler.
func New(env controller.Env) controller.Runner {
	core, classes := env.Informers.Core().V1(), env.Informers.Storage().V1().StorageClasses()
	s := &scheduler{
		Env: env, assumed: map[types.UID]string{}, classes: classes.Lister(),
		pods: core.Pods().Lister(), nodes: core.Nodes().Lister(), namespaces: core.Namespaces().Lister(), volumes: core.PersistentVolumes().Lister(),
	}
	s.Queue = controller.NewQueue(env, s.sync)
	for _, informer := range []cache.SharedInformer{
		core.Pods().Informer(), core.Nodes().Informer(), core.PersistentVolumeClaims().Informer(), core.PersistentVolumes().Informer(), classes.Informer(),
	} {
		controller.OnChange(informer, func(metav1.Object) { s.Add(everyPod) })
	}
	return s
}

// everyPod is a special queue key that stands for all unscheduled pods, since a change to another object may make any
// of them schedulable.
var everyPod cache.ObjectName

func waiting(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0 &&
		(pod.Spec.SchedulerName == "" || pod.Spec.SchedulerName == corev1.DefaultSchedulerName)
}

func (s *scheduler) sync(ctx context.Context, key cache.ObjectName) error {
	if key == everyPod {
		pods, err := s.pods.List(labels.Everything())
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !waiting(pod) })
		slices.SortFunc(pods, olderFirst)
		for _, pod := range pods {
			s.Add(cache.MetaObjectToName(pod))
		}
		return err
	}
	pod, err := s.pods.Pods(key.Namespace).Get(key.Name)
	if err != nil || !waiting(pod) {
		return nil
	}
	needs, err := s.volumeNeeds(ctx, pod)
	if err != nil {
		return err
	}
	node, why := s.choose(pod, needs)
	if node == nil {
		return s.reportUnschedulable(ctx, pod, why)
	}
	if len(needs.delayed) > 0 {
		return s.bindVolumes(ctx, needs, node) // The next change to a PVC queues the pod again.
	}
	err = s.Client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node.Name},
	}, metav1.CreateOptions{})
	if err == nil {
		s.Recorder.Eventf(pod, corev1.EventTypeNormal, "Scheduled", "Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, node.Name)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (s *scheduler) reportUnschedulable(ctx context.Context, pod *corev1.Pod, why string) error {
	condition := corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: why, LastTransitionTime: metav1.Now(),
	}
	pod = pod.DeepCopy()
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled }); i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else if old := pod.Status.Conditions[i]; old.Message == why {
		return nil
	} else {
		condition.LastTransitionTime = old.LastTransitionTime
		pod.Status.Conditions[i] = condition
	}
	_, err := s.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	if err == nil {
		s.Recorder.Event(pod, corev1.EventTypeWarning, "FailedScheduling", why)
	}
	return err
}
