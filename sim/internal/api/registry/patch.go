package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Patch changes an object, its status or its scale. An apply may create the object.
func (r *Registry) Patch(ctx context.Context, t Target, patchType types.PatchType, patch []byte, options metav1.PatchOptions) (Written, error) {
	if !slices.Contains(t.Resource.PatchTypes(), string(patchType)) {
		return Written{}, negotiation.NewUnsupportedMediaTypeError(t.Resource.PatchTypes())
	}
	update := metav1.UpdateOptions{DryRun: options.DryRun, FieldManager: options.FieldManager}
	patched := func(old store.Object) (store.Object, error) {
		data, err := patchJSON(old, patchType, patch)
		if err != nil {
			return nil, err
		}
		obj, err := Decode(ctx, t, data, options.FieldValidation)
		if err != nil {
			return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error())})
		}
		return obj, nil
	}
	switch {
	case t.Subresource == "scale" && patchType == types.ApplyYAMLPatchType:
		return r.applyScale(ctx, t, patch, options)
	case t.Subresource == "scale":
		return r.rescale(ctx, t, update, patched)
	case patchType == types.ApplyYAMLPatchType:
		return r.modify(ctx, t, update, t.Subresource == "", func(old store.Object) (store.Object, error) {
			return apply(ctx, t, old, patch, options)
		})
	}
	return r.modify(ctx, t, update, false, func(old store.Object) (store.Object, error) {
		obj, err := patched(old)
		if err != nil {
			return nil, err
		}
		if obj.GetResourceVersion() == "" {
			obj.SetResourceVersion(old.GetResourceVersion())
		}
		return r.recordUpdate(t, old, obj, options.FieldManager)
	})
}

func patchJSON(old store.Object, patchType types.PatchType, patch []byte) ([]byte, error) {
	data, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	switch patchType {
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err != nil {
			break
		}
		if data, err = operations.Apply(data); err != nil {
			return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
		}
	case types.MergePatchType:
		data, err = jsonpatch.MergePatch(data, patch)
	default:
		data, err = strategicpatch.StrategicMergePatch(data, patch, old)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	return data, nil
}

func apply(ctx context.Context, t Target, old store.Object, patch []byte, options metav1.PatchOptions) (store.Object, error) {
	applied := &unstructured.Unstructured{Object: map[string]any{}}
	// Try JSON first: clients usually send it, and the YAML parser takes several times as long to read it.
	if utiljson.Unmarshal(patch, &applied.Object) != nil {
		if err := yaml.Unmarshal(patch, &applied.Object); err != nil {
			return nil, apierrors.NewBadRequest("error decoding YAML: " + err.Error())
		}
	}
	if t.Resource.GroupResource() == kinds.Definitions {
		// The field manager has no schema for the CustomResourceDefinition kind and would not report unknown fields, so
		// decode strictly to catch them.
		data, err := applied.MarshalJSON()
		if err == nil {
			_, err = Decode(ctx, t, data, metav1.FieldValidationStrict)
		}
		if err != nil {
			return nil, err
		}
	}
	if uid := applied.GetUID(); uid != "" && old.GetUID() == "" {
		return nil, t.conflict("uid mismatch: the provided object specified UID %s, and no existing object was found", uid)
	}
	fields, err := t.Resource.FieldManager(t.Subresource)
	if err != nil {
		return nil, err
	}
	merged, err := fields.Apply(old, applied, options.FieldManager, ptr.Deref(options.Force, false))
	if err != nil {
		return nil, err
	}
	obj := merged.(store.Object)
	obj.GetObjectKind().SetGroupVersionKind(t.Resource.GroupVersionKind())
	return obj, Normalize(ctx, t, obj, nil, options.FieldValidation)
}
