package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/warning"
	strictjson "sigs.k8s.io/json"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// NewBody returns an empty object of the kind that a request body for this resource or subresource must have.
func (t Target) NewBody() store.Object {
	switch t.Subresource {
	case "scale":
		return &autoscalingv1.Scale{TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v1", Kind: "Scale"}}
	case "binding":
		return &corev1.Binding{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"}}
	case "token":
		return &authenticationv1.TokenRequest{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "TokenRequest"}}
	case "eviction":
		return &policyv1.Eviction{TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"}}
	}
	return t.Resource.New()
}

// Decode parses the JSON body of a request for t, and then applies defaults and pruning with Normalize.
func Decode(ctx context.Context, t Target, data []byte, fieldValidation string) (store.Object, error) {
	obj := t.NewBody()
	want := obj.GetObjectKind().GroupVersionKind()
	var into any = obj
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		custom.Object = nil
		into = &custom.Object
	}
	complaints, err := strictjson.UnmarshalStrict(data, into)
	if err != nil {
		return nil, t.unreadable(err.Error())
	}
	if got := obj.GetObjectKind().GroupVersionKind(); got != want {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the apiVersion and kind in the data (%s %s) do not match the expected ones (%s %s)",
			got.GroupVersion(), got.Kind, want.GroupVersion(), want.Kind))
	}
	return obj, Normalize(ctx, t, obj, complaints, fieldValidation)
}

// Normalize applies defaults and pruning to a decoded body. It then ignores, warns about or rejects unknown fields and
// the strict decoding errors in complaints, as fieldValidation says.
func Normalize(ctx context.Context, t Target, obj store.Object, complaints []error, fieldValidation string) error {
	var messages []string
	for _, complaint := range complaints {
		messages = append(messages, complaint.Error())
	}
	if obj.GetObjectKind().GroupVersionKind() == t.Resource.GroupVersionKind() {
		unknown, err := t.Resource.Normalize(obj)
		if err != nil {
			return t.unreadable(err.Error())
		}
		for _, path := range unknown {
			messages = append(messages, fmt.Sprintf("unknown field %q", path))
		}
	}
	if owners := obj.GetOwnerReferences(); len(owners) > 1 {
		var distinct []metav1.OwnerReference
		for _, owner := range owners {
			if !slices.ContainsFunc(distinct, func(other metav1.OwnerReference) bool { return equality.Semantic.DeepEqual(owner, other) }) {
				distinct = append(distinct, owner)
			}
		}
		obj.SetOwnerReferences(distinct)
	}
	switch {
	case len(messages) == 0 || fieldValidation == metav1.FieldValidationIgnore:
	case fieldValidation == metav1.FieldValidationStrict:
		return t.unreadable("strict decoding error: " + strings.Join(messages, ", "))
	default:
		for _, message := range messages {
			warning.AddWarning(ctx, "", message)
		}
	}
	return nil
}

func (t Target) unreadable(cause string) error {
	kind := t.NewBody().GetObjectKind().GroupVersionKind()
	return apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %s: %s", kind.Kind, kind.Version, kind.Kind, cause))
}
