package admission

import (
	"context"
	"fmt"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/warning"
	securityapi "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// preparePod gives a new pod its service account, priority and tolerations.
func (c *Chain) preparePod(_ context.Context, req *Request) error {
	pod, ok := req.Object.(*corev1.Pod)
	if !ok || req.Operation != admissionv1.Create {
		return nil
	}
	spec := &pod.Spec
	if spec.ServiceAccountName == "" {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = "default", "default"
	}
	// The default ServiceAccount is assumed to exist, so that a pod need not wait for it in a new namespace.
	if account := (store.Key{Namespace: req.Namespace, Name: spec.ServiceAccountName}); c.config.RequireServiceAccounts &&
		account.Name != "default" && c.store.Get(corev1.Resource("serviceaccounts"), account) == nil {
		return req.forbidden("error looking up service account %s/%s: serviceaccount %q not found", account.Namespace, account.Name, account.Name)
	}

	spec.Priority = new(int32(0))
	if spec.PriorityClassName != "" {
		class, ok := store.Find[*schedulingv1.PriorityClass](c.store, schedulingv1.Resource("priorityclasses"), "", spec.PriorityClassName)
		if !ok {
			return req.forbidden("no PriorityClass with name %s was found", spec.PriorityClassName)
		}
		spec.Priority = new(class.Value)
	}
	if spec.PreemptionPolicy == nil {
		spec.PreemptionPolicy = new(corev1.PreemptLowerPriority)
	}

	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return nil
}

var securityChecks = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	utilruntime.Must(err)
	return evaluator
})

func securityPolicy(namespace *corev1.Namespace) (securityapi.Policy, error) {
	open := securityapi.LevelVersion{Level: securityapi.LevelPrivileged, Version: securityapi.LatestVersion()}
	levels, errs := securityapi.PolicyToEvaluate(namespace.Labels, securityapi.Policy{Enforce: open, Audit: open, Warn: open})
	if len(errs) > 0 {
		return levels, apierrors.NewInvalid(namespace.GroupVersionKind().GroupKind(), namespace.Name, errs)
	}
	return levels, nil
}

// podSecurity enforces a namespace's Pod Security level on new pods, and only warns about the pod templates of
// workloads.
func (c *Chain) podSecurity(ctx context.Context, req *Request) error {
	var template *corev1.PodTemplateSpec
	enforce := false
	switch obj := req.Object.(type) {
	case *corev1.Namespace:
		_, err := securityPolicy(obj)
		return err
	case *corev1.Pod:
		if req.Operation == admissionv1.Create {
			template, enforce = &corev1.PodTemplateSpec{ObjectMeta: obj.ObjectMeta, Spec: obj.Spec}, true
		}
	case *appsv1.StatefulSet:
		template = &obj.Spec.Template
	case *appsv1.Deployment:
		template = &obj.Spec.Template
	case *batchv1.Job:
		template = &obj.Spec.Template
	}
	namespace, ok := c.namespace(req.Namespace)
	if template == nil || req.Subresource != "" || !ok {
		return nil
	}
	levels, err := securityPolicy(namespace)
	if err != nil {
		return err
	}
	check := func(level securityapi.LevelVersion) policy.AggregateCheckResult {
		return policy.AggregateCheckResults(securityChecks().EvaluatePod(level, &template.ObjectMeta, &template.Spec))
	}
	if result := check(levels.Enforce); enforce && !result.Allowed {
		return req.forbidden("violates PodSecurity %q: %s", levels.Enforce, result.ForbiddenDetail())
	}
	if result := check(levels.Warn); !result.Allowed {
		warning.AddWarning(ctx, "", fmt.Sprintf("would violate PodSecurity %q: %s", levels.Warn, result.ForbiddenDetail()))
	}
	return nil
}
