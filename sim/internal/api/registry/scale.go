package registry

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func scaleOf(resource *kinds.Resource, obj store.Object) (store.Object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	scale := Target{Subresource: "scale"}.NewBody().(*autoscalingv1.Scale)
	scale.ObjectMeta = metav1.ObjectMeta{
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
	}
	// Validation has checked the types of these fields, and a missing one is zero.
	wanted, _, _ := unstructured.NestedInt64(content, resource.Scale.Spec...)
	present, _, _ := unstructured.NestedInt64(content, resource.Scale.Status...)
	scale.Spec.Replicas, scale.Status.Replicas = int32(wanted), int32(present)
	if resource.Scale.Selector == nil {
		return scale, nil
	}
	switch value, _, _ := unstructured.NestedFieldNoCopy(content, resource.Scale.Selector...); value := value.(type) {
	case string:
		scale.Status.Selector = value
	case map[string]any:
		var selector metav1.LabelSelector
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(value, &selector)
		scale.Status.Selector = metav1.FormatLabelSelector(&selector)
	}
	return scale, err
}

// rescale serves a write to the scale subresource. It applies change to the object's Scale, and stores the replicas
// that result.
func (r *Registry) rescale(ctx context.Context, t Target, options metav1.UpdateOptions, change func(scale store.Object) (store.Object, error)) (Written, error) {
	written, err := r.modify(ctx, t, options, false, func(old store.Object) (store.Object, error) {
		scale, err := scaleOf(t.Resource, old)
		if err != nil {
			return nil, err
		}
		if scale, err = change(scale); err != nil {
			return nil, err
		}
		if version := scale.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
			return nil, t.modified()
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(store.Copy(old))
		if err != nil {
			return nil, err
		}
		replicas := int64(scale.(*autoscalingv1.Scale).Spec.Replicas)
		if err := unstructured.SetNestedField(content, replicas, t.Resource.Scale.Spec...); err != nil {
			return nil, err
		}
		obj := t.Resource.New()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, obj); err != nil {
			return nil, err
		}
		return r.recordUpdate(t, old, obj, options.FieldManager)
	})
	if err != nil {
		return Written{}, err
	}
	written.Object, err = scaleOf(t.Resource, written.Object)
	return written, err
}
