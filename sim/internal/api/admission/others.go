package admission

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// prepareOthers makes the small changes that new objects of a few kinds get: a Node is tainted until it is ready, a
// signing request records who made it, and an Ingress gets the default class.
func (c *Chain) prepareOthers(_ context.Context, req *Request) error {
	if req.Operation != admissionv1.Create {
		return nil
	}
	switch obj := req.Object.(type) {
	case *corev1.Node:
		taint := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
		if !slices.ContainsFunc(obj.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			obj.Spec.Taints = append(obj.Spec.Taints, taint)
		}
	case *certificatesv1.CertificateSigningRequest:
		obj.Spec.Username, obj.Spec.UID, obj.Spec.Groups, obj.Spec.Extra = req.User.GetName(), req.User.GetUID(), req.User.GetGroups(), nil
	case *networkingv1.Ingress:
		for _, class := range store.All[*networkingv1.IngressClass](c.store, networkingv1.Resource("ingressclasses"), "") {
			if class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true" && obj.Annotations["kubernetes.io/ingress.class"] == "" {
				check.Default(&obj.Spec.IngressClassName, new(class.Name))
			}
		}
	}
	return nil
}
