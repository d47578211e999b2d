// Package statefulset is the StatefulSet controller.
package statefulset

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

var setKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")

type statefulSets struct {
	controller.Env
	*controller.Queue[cache.ObjectName]
	sets    appslisters.StatefulSetLister
	history appslisters.ControllerRevisionLister
	claims  corelisters.PersistentVolumeClaimLister
	cached  corelisters.PodLister
}

// New returns the controller.
func New(env controller.Env) controller.Runner {
	apps, core := env.Informers.Apps().V1(), env.Informers.Core().V1()
	c := &statefulSets{
		Env: env, sets: apps.StatefulSets().Lister(), history: apps.ControllerRevisions().Lister(),
		claims: core.PersistentVolumeClaims().Lister(), cached: core.Pods().Lister(),
	}
	c.Queue = controller.NewQueue(env, c.sync)
	controller.Watch(c.Queue, apps.StatefulSets().Informer())
	// The names of a StatefulSet's pods, PVCs and ControllerRevisions contain its own name, which is how a change to
	// one of them is mapped to the StatefulSet to sync.
	for _, informer := range []cache.SharedInformer{core.Pods().Informer(), core.PersistentVolumeClaims().Informer(), apps.ControllerRevisions().Informer()} {
		controller.OnChange(informer, func(object metav1.Object) {
			sets, _ := c.sets.StatefulSets(object.GetNamespace()).List(labels.Everything()) // Listing a cache cannot fail.
			for _, set := range sets {
				if strings.Contains(object.GetName(), set.Name+"-") {
					c.Add(cache.MetaObjectToName(set))
				}
			}
		})
	}
	return c
}

// setSync holds the state of one sync of one StatefulSet.
type setSync struct {
	*statefulSets
	set      *appsv1.StatefulSet
	selector labels.Selector
	// pods holds the StatefulSet's pods by ordinal.
	pods            map[int]*corev1.Pod
	current, update *appsv1.ControllerRevision
	revisions       []*appsv1.ControllerRevision
}

func (c *statefulSets) sync(ctx context.Context, key cache.ObjectName) error {
	set, err := c.sets.StatefulSets(key.Namespace).Get(key.Name)
	if err != nil {
		return nil
	}
	p := &setSync{statefulSets: c, set: set}
	if p.selector, err = metav1.LabelSelectorAsSelector(set.Spec.Selector); err != nil {
		return err
	}
	if err := p.claimPods(ctx); err != nil {
		return err
	}
	if set.DeletionTimestamp != nil {
		return nil
	}
	if err := p.resolveRevisions(ctx); err != nil {
		return err
	}
	err = errors.Join(p.converge(ctx), p.writeStatus(ctx))
	if err != nil {
		return err
	}
	return p.truncateHistory(ctx)
}

func (p *setSync) podName(ordinal int) string { return fmt.Sprint(p.set.Name, "-", ordinal) }

// claimPods adopts orphaned pods that match the StatefulSet, and releases owned pods that no longer match.
func (p *setSync) claimPods(ctx context.Context) error {
	pods, err := p.cached.Pods(p.set.Namespace).List(labels.Everything())
	if err != nil {
		return err
	}
	p.pods = map[int]*corev1.Pod{}
	for _, pod := range pods {
		ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, p.set.Name+"-"))
		matches := err == nil && pod.Name == p.podName(ordinal) && p.selector.Matches(labels.Set(pod.Labels))
		owned := metav1.IsControlledBy(pod, p.set)
		adopt := matches && metav1.GetControllerOf(pod) == nil && pod.DeletionTimestamp == nil
		if p.set.DeletionTimestamp == nil && (adopt || owned && !matches) {
			pod = pod.DeepCopy()
			if err := p.setOwned(ctx, pod, adopt); err != nil {
				return err
			}
			if pod, err = p.Client.CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{}); err != nil {
				return err
			}
			owned = adopt
		}
		if owned && matches {
			p.pods[ordinal] = pod
		}
	}
	return nil
}

// checkSetExists returns an error if the StatefulSet has been deleted since it was cached. Anything that a deleted
// StatefulSet adopted or created would be garbage-collected, even if its dependents were orphaned.
func (p *setSync) checkSetExists(ctx context.Context) error {
	live, err := p.Client.AppsV1().StatefulSets(p.set.Namespace).Get(ctx, p.set.Name, metav1.GetOptions{})
	if err == nil && (live.UID != p.set.UID || live.DeletionTimestamp != nil) {
		return fmt.Errorf("StatefulSet %s has been deleted", p.set.Name)
	}
	return err
}

func (p *setSync) setOwned(ctx context.Context, object metav1.Object, owned bool) error {
	refs := without(object.GetOwnerReferences(), setKind.Kind, p.set.Name)
	if owned {
		refs = append(refs, *metav1.NewControllerRef(p.set, setKind))
	}
	object.SetOwnerReferences(refs)
	return p.checkSetExists(ctx)
}

func without(refs []metav1.OwnerReference, kind, name string) (rest []metav1.OwnerReference) {
	for _, ref := range refs {
		if ref.Kind != kind || ref.Name != name {
			rest = append(rest, ref)
		}
	}
	return rest
}

func readySince(pod *corev1.Pod) (time.Time, bool) {
	since, ready := podstate.ReadySince(pod)
	return since, ready && pod.Status.Phase == corev1.PodRunning
}

// available reports whether a pod has been ready for minReadySeconds. If it is ready but not yet for that long, it
// schedules a sync for then.
func (p *setSync) available(pod *corev1.Pod) bool {
	since, ready := readySince(pod)
	left := time.Until(since.Add(p.Speed.Scale(time.Duration(p.set.Spec.MinReadySeconds) * time.Second)))
	if ready && left > 0 {
		p.AddAfter(cache.MetaObjectToName(p.set), left)
	}
	return ready && left <= 0
}

func (p *setSync) writeStatus(ctx context.Context) error {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: p.set.Generation, CurrentRevision: p.current.Name, UpdateRevision: p.update.Name,
		CollisionCount: new(int32(0)), Conditions: p.set.Status.Conditions, Replicas: int32(len(p.pods)),
	}
	for _, pod := range p.pods {
		if _, ready := readySince(pod); ready {
			status.ReadyReplicas++
		}
		if p.available(pod) {
			status.AvailableReplicas++
		}
		if pod.DeletionTimestamp == nil && revisionOf(pod) == p.current.Name {
			status.CurrentReplicas++
		}
		if pod.DeletionTimestamp == nil && revisionOf(pod) == p.update.Name {
			status.UpdatedReplicas++
		}
	}
	if wanted := int32(p.replicas()); p.rolling() && status.UpdatedReplicas == wanted && status.ReadyReplicas == wanted && status.Replicas == wanted {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, status.UpdatedReplicas
	}
	if equality.Semantic.DeepEqual(status, p.set.Status) {
		return nil
	}
	set := *p.set
	set.Status = status
	_, err := p.Client.AppsV1().StatefulSets(set.Namespace).UpdateStatus(ctx, &set, metav1.UpdateOptions{})
	return controller.IgnoreNotFound(err)
}
