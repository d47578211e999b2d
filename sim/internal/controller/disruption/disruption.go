// Package disruption is the controller of PodDisruptionBudgets. Its informers only trigger a sync, which reads through
// the API.
package disruption

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/apps/poddisruptionbudget"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

// evictionTimeout is how long a pod counts as disrupted if its eviction never leads to a deletion.
const evictionTimeout = 2 * time.Minute

type budgets struct {
	controller.Env
	*controller.Queue[cache.ObjectName]
}

// New returns the controller that works out how many disruptions each PodDisruptionBudget allows.
func New(env controller.Env) controller.Runner {
	c := &budgets{Env: env}
	c.Queue = controller.NewQueue(env, c.sync)
	informer := env.Informers.Policy().V1().PodDisruptionBudgets()
	controller.Watch(c.Queue, informer.Informer())
	apps := env.Informers.Apps().V1()
	for _, related := range []cache.SharedInformer{env.Informers.Core().V1().Pods().Informer(), apps.StatefulSets().Informer(), apps.ReplicaSets().Informer()} {
		controller.OnChange(related, func(obj metav1.Object) {
			all, _ := informer.Lister().PodDisruptionBudgets(obj.GetNamespace()).List(labels.Everything()) // Listing a cache cannot fail.
			for _, budget := range all {
				c.Add(cache.MetaObjectToName(budget))
			}
		})
	}
	return c
}

func (c *budgets) sync(ctx context.Context, key cache.ObjectName) error {
	client := c.Client.PolicyV1().PodDisruptionBudgets(key.Namespace)
	budget, err := client.Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return controller.IgnoreNotFound(err)
	}
	var pods []*corev1.Pod
	if budget.Spec.Selector != nil {
		if pods, err = c.SelectedPods(ctx, key.Namespace, budget.Spec.Selector); err != nil {
			return err
		}
	}
	before := budget.Status.DeepCopy()
	failure := c.assess(ctx, budget, pods)
	if failure != nil {
		// A PodDisruptionBudget whose status cannot be computed allows no disruption.
		budget.Status.DisruptionsAllowed = 0
		meta.SetStatusCondition(&budget.Status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.SyncFailedReason, Message: failure.Error(),
		})
	}
	if !equality.Semantic.DeepEqual(before, &budget.Status) {
		if _, err := client.UpdateStatus(ctx, budget, metav1.UpdateOptions{}); err != nil {
			return controller.IgnoreNotFound(err)
		}
	}
	return failure
}

func (c *budgets) assess(ctx context.Context, budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) error {
	expected, desired, err := c.requirement(ctx, budget, pods)
	if err != nil {
		return err
	}
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, ExpectedPods: int32(expected), DesiredHealthy: int32(desired),
		DisruptedPods: map[string]metav1.Time{}, Conditions: budget.Status.Conditions,
	}
	for _, pod := range pods {
		// A pod that is newer than the eviction is a replacement with the same name.
		evicted, ok := budget.Status.DisruptedPods[pod.Name]
		left := time.Until(evicted.Add(time.Second + c.Speed.Scale(evictionTimeout)))
		if ok && left > 0 && pod.DeletionTimestamp == nil && !evicted.Before(&pod.CreationTimestamp) {
			status.DisruptedPods[pod.Name] = evicted
			c.AddAfter(cache.MetaObjectToName(budget), left)
		} else if podstate.ReadyAndNotDeleted(pod) {
			status.CurrentHealthy++
		}
	}
	if expected > 0 {
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
	budget.Status = status
	poddisruptionbudget.UpdateDisruptionAllowedCondition(budget)
	return nil
}

// requirement returns how many pods a PodDisruptionBudget expects, and how many of them must be healthy.
func (c *budgets) requirement(ctx context.Context, budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) (expected, desired int, err error) {
	atLeast, atMost := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	switch {
	case atLeast == nil && atMost == nil:
		return 0, 0, nil
	case atLeast != nil && atLeast.Type == intstr.Int:
		return len(pods), atLeast.IntValue(), nil
	}
	scales := map[types.UID]int32{}
	for _, pod := range pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil {
			c.Recorder.Eventf(budget, corev1.EventTypeWarning, "UnmanagedPods", "Pod %s has no controller, so only an integer minAvailable can cover it", pod.Name)
			continue
		}
		uid, replicas, err := c.scaleOf(ctx, pod.Namespace, owner)
		if err != nil {
			return 0, 0, err
		}
		scales[uid] = replicas
	}
	for _, replicas := range scales {
		expected += int(replicas)
	}
	if atLeast != nil {
		desired, err = intstr.GetScaledValueFromIntOrPercent(atLeast, expected, true)
		return expected, desired, err
	}
	spare, err := intstr.GetScaledValueFromIntOrPercent(atMost, expected, true)
	return expected, max(0, expected-spare), err
}

// scaleOf returns the UID and the desired replicas of the workload that a pod's owner reference leads to.
func (c *budgets) scaleOf(ctx context.Context, namespace string, owner *metav1.OwnerReference) (types.UID, int32, error) {
	apps := c.Client.AppsV1()
	getScale := apps.StatefulSets(namespace).GetScale
	switch owner.Kind {
	case "StatefulSet":
	case "Deployment":
		getScale = apps.Deployments(namespace).GetScale
	case "ReplicaSet":
		set, err := apps.ReplicaSets(namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return "", 0, err
		}
		if above := metav1.GetControllerOfNoCopy(set); above != nil && above.Kind == "Deployment" {
			return c.scaleOf(ctx, namespace, above)
		}
		return set.UID, *set.Spec.Replicas, nil
	default:
		return "", 0, fmt.Errorf("not simulated: the scale of a %s; use an integer minAvailable", owner.Kind)
	}
	scale, err := getScale(ctx, owner.Name, metav1.GetOptions{})
	if err != nil {
		return "", 0, err
	}
	return scale.UID, scale.Spec.Replicas, nil
}
