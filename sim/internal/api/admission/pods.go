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
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/warning"
	securityapi "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// preparePod gives a new pod its default resources, service account, priority, runtime class and tolerations. An
// update gets back the priority and tolerations that it leaves out.
func (c *Chain) preparePod(_ context.Context, req *Request) error {
	pod, ok := req.Object.(*corev1.Pod)
	if !ok || req.Subresource != "" {
		return nil
	}
	spec := &pod.Spec
	if old, ok := req.Old.(*corev1.Pod); ok {
		check.Default(&spec.Priority, old.Spec.Priority)
		check.Default(&spec.PreemptionPolicy, old.Spec.PreemptionPolicy)
		addTolerations(spec)
		return nil
	}
	c.defaultResources(req, pod)
	if c.config.ServiceAccounts {
		if err := c.addServiceAccount(req, spec); err != nil {
			return err
		}
	}
	if err := c.addPriority(req, spec); err != nil {
		return err
	}
	addTolerations(spec)
	return c.addRuntimeClass(req, spec)
}

func addTolerations(spec *corev1.PodSpec) {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
}

func (c *Chain) addPriority(req *Request, spec *corev1.PodSpec) error {
	class := &schedulingv1.PriorityClass{PreemptionPolicy: new(corev1.PreemptLowerPriority)}
	for _, candidate := range store.All[*schedulingv1.PriorityClass](c.store, schedulingv1.Resource("priorityclasses"), "") {
		if candidate.Name == spec.PriorityClassName || spec.PriorityClassName == "" && candidate.GlobalDefault {
			class = candidate
		}
	}
	switch {
	case spec.PriorityClassName != "" && class.Name == "":
		return req.forbidden("no PriorityClass with name %s was found", spec.PriorityClassName)
	case ptr.Deref(spec.Priority, class.Value) != class.Value:
		return req.forbidden("the integer value of priority (%d) must not be provided in pod spec; priority admission controller computed %d", *spec.Priority, class.Value)
	case spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != *class.PreemptionPolicy:
		return req.forbidden("the string value of PreemptionPolicy (%s) must not be provided in pod spec; priority admission controller computed %s", *spec.PreemptionPolicy, *class.PreemptionPolicy)
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), new(*class.PreemptionPolicy)
	return nil
}

// addRuntimeClass gives a pod the overhead of its RuntimeClass, and confines it to that class's nodes.
func (c *Chain) addRuntimeClass(req *Request, spec *corev1.PodSpec) error {
	if spec.RuntimeClassName == nil {
		return nil
	}
	class, ok := store.Find[*nodev1.RuntimeClass](c.store, nodev1.Resource("runtimeclasses"), "", *spec.RuntimeClassName)
	if !ok {
		return req.forbidden("pod rejected: RuntimeClass %q not found", *spec.RuntimeClassName)
	}
	if class = class.DeepCopy(); class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed
	}
	if s := class.Scheduling; s != nil {
		if labels.Conflicts(spec.NodeSelector, s.NodeSelector) {
			return req.forbidden("the pod's nodeSelector conflicts with that of its RuntimeClass")
		}
		spec.NodeSelector, spec.Tolerations = labels.Merge(spec.NodeSelector, s.NodeSelector), append(spec.Tolerations, s.Tolerations...)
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
		if _, err := securityPolicy(obj); req.Subresource == "" {
			return err
		}
	case *corev1.Pod:
		if req.Operation == admissionv1.Create {
			template, enforce = &corev1.PodTemplateSpec{ObjectMeta: obj.ObjectMeta, Spec: obj.Spec}, true
		}
	case *appsv1.StatefulSet:
		template = &obj.Spec.Template
	case *appsv1.Deployment:
		template = &obj.Spec.Template
	case *appsv1.DaemonSet:
		template = &obj.Spec.Template
	case *batchv1.CronJob:
		template = &obj.Spec.JobTemplate.Spec.Template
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
