package admission

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func (c *Chain) namespaceLifecycle(_ context.Context, req *Request) error {
	if _, ok := req.Old.(*corev1.Namespace); ok && req.Operation == admissionv1.Delete &&
		slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}, req.Old.GetName()) {
		return req.forbidden("this namespace may not be deleted")
	}
	if req.Operation != admissionv1.Create || req.Namespace == "" {
		return nil
	}
	namespace, ok := c.namespace(req.Namespace)
	if !ok {
		return apierrors.NewNotFound(corev1.Resource("namespaces"), req.Namespace)
	}
	if namespace.Status.Phase != corev1.NamespaceTerminating {
		return nil
	}
	err := req.forbidden("unable to create new content in namespace %s because it is being terminated", req.Namespace)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace", Message: fmt.Sprintf("namespace %s is being terminated", req.Namespace),
	}}
	return err
}

func (c *Chain) definitionLifecycle(_ context.Context, req *Request) error {
	if req.Operation != admissionv1.Create {
		return nil
	}
	if req.Resource.Custom {
		definition := c.store.Get(kinds.Definitions, store.Key{Name: req.Resource.GroupResource().String()})
		if definition == nil || definition.GetDeletionTimestamp() != nil {
			return req.forbidden("create not allowed while custom resource definition is terminating")
		}
	}
	// Refuse a CRD whose kind is already in use in its group. A real API server would store it, but never mark it as
	// Established.
	if d, ok := req.Object.(*apiextensionsv1.CustomResourceDefinition); ok {
		for _, other := range c.catalog.All() {
			if other.Group == d.Spec.Group && other.Kind == d.Spec.Names.Kind && other.Resource != d.Spec.Names.Plural {
				return req.forbidden("kind %q is already in use by %s", other.Kind, other.GroupResource())
			}
		}
	}
	return nil
}
