package registry

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/apps/poddisruptionbudget"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

var budgets = policyv1.Resource("poddisruptionbudgets")

// Evict deletes a pod gracefully, if its PodDisruptionBudget allows.
func (r *Registry) Evict(ctx context.Context, t Target, eviction *policyv1.Eviction, options metav1.CreateOptions) (runtime.Object, error) {
	if err := r.admitPodCall(ctx, t, eviction, options); err != nil {
		return nil, err
	}
	deletion := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	if len(options.DryRun) > 0 {
		deletion.DryRun = options.DryRun
	}
	dryRun := len(deletion.DryRun) > 0
	t.Subresource = ""

	pod, err := retry(ctx, func() (*corev1.Pod, error) {
		pod, ok := store.Find[*corev1.Pod](r.store, t.Resource.Storage, t.Namespace, t.Name)
		if !ok {
			return nil, t.notFound()
		}
		if p := deletion.Preconditions; p != nil && (ptr.Deref(p.UID, pod.UID) != pod.UID || ptr.Deref(p.ResourceVersion, pod.ResourceVersion) != pod.ResourceVersion) {
			return nil, t.conflict("the pod does not match the eviction's preconditions")
		}
		return pod, r.takeDisruption(pod, dryRun)
	})
	if err != nil {
		return nil, err
	}
	if _, err := r.editPod(ctx, t, dryRun, func(current *corev1.Pod) error {
		if current.UID != pod.UID {
			return t.notFound()
		}
		if current.DeletionTimestamp == nil {
			setPodCondition(current, corev1.PodCondition{Type: corev1.DisruptionTarget, Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting"})
		}
		return nil
	}); err != nil {
		return nil, err
	}
	deletion.Preconditions = &metav1.Preconditions{UID: &pod.UID}
	_, err = r.Delete(ctx, t, deletion)
	return &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}, err
}

// takeDisruption decrements disruptionsAllowed in the pod's PodDisruptionBudget, if evicting the pod counts as a
// disruption. It lists the pod in status.disruptedPods, which tells the disruption controller.
func (r *Registry) takeDisruption(pod *corev1.Pod, dryRun bool) error {
	if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return nil
	}
	covering := slices.DeleteFunc(store.All[*policyv1.PodDisruptionBudget](r.store, budgets, pod.Namespace), func(b *policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	if len(covering) == 0 {
		return nil
	}
	if len(covering) > 1 {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	budget, status := covering[0], covering[0].Status
	ready := podstate.Ready(pod)
	always := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow
	switch {
	case !ready && (always || status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy):
		return nil
	case status.ObservedGeneration < budget.Generation:
		return overBudget(fmt.Sprintf("The disruption budget %s is still being processed by the server.", budget.Name))
	case status.DisruptionsAllowed <= 0:
		return overBudget(fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy))
	}
	spent := budget.DeepCopy()
	spent.Status.DisruptionsAllowed--
	if spent.Status.DisruptedPods == nil {
		spent.Status.DisruptedPods = map[string]metav1.Time{}
	}
	spent.Status.DisruptedPods[pod.Name] = metav1.Now()
	poddisruptionbudget.UpdateDisruptionAllowedCondition(spent)
	_, err := r.commit(Target{Resource: r.catalog.Preferred(budgets)}, budget, spent, dryRun)
	return err
}

func overBudget(cause string) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: cause}}
	return err
}
