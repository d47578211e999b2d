// Package workload holds the controllers of Jobs, CronJobs, ReplicaSets, Deployments and DaemonSets.
//
// Their informers only trigger a sync. Each sync reads through the API, which is cheap here, so none has to allow for a
// stale cache.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

type queue = controller.Queue[cache.ObjectName]

// watchOwned queues an object's controlling owner, if that is of the given kind, whenever the informer reports a change
// to the object.
func watchOwned(q *queue, informer cache.SharedInformer, kind schema.GroupVersionKind) {
	controller.OnChange(informer, func(obj metav1.Object) {
		if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && owner.Kind == kind.Kind {
			q.Add(cache.NewObjectName(obj.GetNamespace(), owner.Name))
		}
	})
}

// watchStored is controller.Watch for a resource that has no informer. Each informer adds to the simulator's start.
func watchStored(q *queue, s *store.Store, resource schema.GroupResource) {
	s.Observe(func(change store.Change) {
		if change.Resource == resource {
			q.Add(cache.MetaObjectToName(change.Object()))
		}
	})
}

// availableNow reports whether a pod has been ready for long enough. If it only has to wait, its owner is queued for
// then.
func availableNow(env controller.Env, q *queue, owner metav1.Object, pod *corev1.Pod, minReadySeconds int32) bool {
	since, _ := podstate.ReadySince(pod)
	left := time.Until(since.Add(env.Speed.Scale(time.Duration(minReadySeconds) * time.Second)))
	if podstate.ReadyAndNotDeleted(pod) && left > 0 {
		q.AddAfter(cache.MetaObjectToName(owner), left)
	}
	return podstate.ReadyAndNotDeleted(pod) && left <= 0
}

func templateHash(template *corev1.PodTemplateSpec) (string, error) {
	encoded, err := template.Marshal()
	sum := fnv.New32a()
	sum.Write(encoded)
	return rand.SafeEncodeString(fmt.Sprint(sum.Sum32())), err
}

func only[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func count[T any](all []T, counts func(T) bool) int32 { return int32(len(only(all, counts))) }

func active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !podstate.Finished(pod) }

// createPod makes one pod from an owner's template, and records an Event on the owner.
func createPod(ctx context.Context, env controller.Env, owner store.Object, kind schema.GroupVersionKind, template *corev1.PodTemplateSpec, finalizers ...string) error {
	pod, err := env.Client.CoreV1().Pods(owner.GetNamespace()).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: cmp.Or(template.GenerateName, owner.GetName()+"-"), Labels: template.Labels, Annotations: template.Annotations,
			Finalizers:      slices.Concat(template.Finalizers, finalizers),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
		},
		Spec: template.Spec,
	}, metav1.CreateOptions{})
	if err != nil {
		env.Recorder.Eventf(owner, corev1.EventTypeWarning, "FailedCreate", "Error creating: %v", err)
		return err
	}
	env.Recorder.Eventf(owner, corev1.EventTypeNormal, "SuccessfulCreate", "Created pod: %s", pod.Name)
	return nil
}

func deletePod(ctx context.Context, env controller.Env, owner store.Object, pod *corev1.Pod) error {
	err := env.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if err == nil {
		env.Recorder.Eventf(owner, corev1.EventTypeNormal, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
	}
	return controller.IgnoreNotFound(err)
}

// sortForScaleDown sorts pods so that those to delete first come last: unready ones, and then new ones.
func sortForScaleDown(pods []*corev1.Pod) {
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		switch {
		case podstate.ReadyAndNotDeleted(a) == podstate.ReadyAndNotDeleted(b):
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		case podstate.ReadyAndNotDeleted(a):
			return -1
		}
		return 1
	})
}
