package registry

import (
	"context"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Bind assigns a pod to a node.
func (r *Registry) Bind(ctx context.Context, t Target, binding *corev1.Binding, options metav1.CreateOptions) (runtime.Object, error) {
	if err := r.admitPodCall(ctx, t, binding, options); err != nil {
		return nil, err
	}
	if binding.Target.Name == "" {
		return nil, apierrors.NewBadRequest("the binding has no target.name")
	}
	_, err := r.editPod(ctx, t, len(options.DryRun) > 0, func(pod *corev1.Pod) error {
		switch {
		case binding.UID != "" && binding.UID != pod.UID:
			return t.conflict("Precondition failed: UID in precondition: %v, UID in object meta: %v", binding.UID, pod.UID)
		case pod.DeletionTimestamp != nil:
			return t.conflict("pod %s is being deleted, cannot be assigned to a host", pod.Name)
		case pod.Spec.NodeName != "":
			return t.conflict("pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
		case len(pod.Spec.SchedulingGates) > 0:
			return t.conflict("pod %s has non-empty .spec.schedulingGates", pod.Name)
		}
		pod.Spec.NodeName = binding.Target.Name
		setPodCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled})
		return nil
	})
	return &metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusCreated}, err
}

// admitPodCall runs admission on a Binding or an Eviction, neither of which is stored.
func (r *Registry) admitPodCall(ctx context.Context, t Target, body store.Object, options metav1.CreateOptions) error {
	if err := t.checkName(body); err != nil {
		return err
	}
	req := t.admissionRequest(ctx, admissionv1.Create, body, nil, &options, options.DryRun)
	if err := r.admission.Mutate(ctx, req); err != nil {
		return err
	}
	return r.admission.Validate(ctx, req)
}

// editPod changes a pod on behalf of the API server itself, without admission.
func (r *Registry) editPod(ctx context.Context, t Target, dryRun bool, edit func(*corev1.Pod) error) (store.Object, error) {
	return retry(ctx, func() (store.Object, error) {
		stored := r.store.Get(t.Resource.Storage, t.key())
		if stored == nil {
			return nil, t.notFound()
		}
		pod := stored.(*corev1.Pod).DeepCopy()
		if err := edit(pod); err != nil {
			return nil, err
		}
		return r.commit(t, stored, pod, dryRun)
	})
}

// setPodCondition makes a condition true.
func setPodCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	condition.Status, condition.LastTransitionTime = corev1.ConditionTrue, metav1.Now()
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	pod.Status.Conditions = append(others, condition)
}
