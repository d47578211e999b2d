package registry

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	autoscalingapply "k8s.io/client-go/applyconfigurations/autoscaling/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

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

// applyScale serves a server-side apply to the scale subresource, as one that sets only the object's replicas.
func (r *Registry) applyScale(ctx context.Context, t Target, patch []byte, options metav1.PatchOptions) (Written, error) {
	var scale autoscalingapply.ScaleApplyConfiguration
	if err := yaml.Unmarshal(patch, &scale); err != nil {
		return Written{}, apierrors.NewBadRequest("error decoding YAML: " + err.Error())
	}
	applied := &unstructured.Unstructured{}
	applied.SetGroupVersionKind(t.Resource.GroupVersionKind())
	applied.SetName(t.Name)
	if scale.ObjectMetaApplyConfiguration != nil {
		applied.SetResourceVersion(ptr.Deref(scale.ResourceVersion, ""))
	}
	if scale.Spec != nil && scale.Spec.Replicas != nil {
		if err := unstructured.SetNestedField(applied.Object, int64(*scale.Spec.Replicas), t.Resource.Scale.Spec...); err != nil {
			return Written{}, err
		}
	}
	patch, err := applied.MarshalJSON()
	if err != nil {
		return Written{}, err
	}
	written, err := r.modify(ctx, t, metav1.UpdateOptions{DryRun: options.DryRun, FieldManager: options.FieldManager}, false, func(old store.Object) (store.Object, error) {
		return apply(ctx, t, old, patch, options)
	})
	if err == nil {
		written.Object, err = scaleOf(t.Resource, written.Object)
	}
	return written, err
}
