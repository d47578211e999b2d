package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/cel-go/common/types"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

type (
	validatingPolicy = *registration.ValidatingAdmissionPolicy
	policyBinding    = *registration.ValidatingAdmissionPolicyBinding
)

// enforcePolicies applies each bound ValidatingAdmissionPolicy.
func (c *Chain) enforcePolicies(ctx context.Context, req *Request) error {
	if exempt(req) {
		return nil
	}
	for _, binding := range store.All[policyBinding](c.store, registration.Resource("validatingadmissionpolicybindings"), "") {
		p, ok := store.Find[validatingPolicy](c.store, registration.Resource("validatingadmissionpolicies"), "", binding.Spec.PolicyName)
		if !ok || !c.resourcesMatch(p.Spec.MatchConstraints, req) || !c.resourcesMatch(binding.Spec.MatchResources, req) {
			continue
		}
		message, reason, err := c.evaluateBinding(ctx, p, binding.Spec.ParamRef, req)
		if err != nil && *p.Spec.FailurePolicy == registration.Fail {
			message = err.Error()
		}
		switch {
		case message == "":
		case slices.Contains(binding.Spec.ValidationActions, registration.Deny):
			denied := req.forbidden("ValidatingAdmissionPolicy '%s' with binding '%s' denied request: %s", p.Name, binding.Name, message)
			if reason != metav1.StatusReasonForbidden {
				denied.ErrStatus.Reason, denied.ErrStatus.Code = metav1.StatusReasonInvalid, http.StatusUnprocessableEntity
			}
			return denied
		case slices.Contains(binding.Spec.ValidationActions, registration.Warn):
			warning.AddWarning(ctx, "", fmt.Sprintf("Validation failed for ValidatingAdmissionPolicy '%s' with binding '%s': %s", p.Name, binding.Name, message))
		}
	}
	return nil
}

func (c *Chain) resourcesMatch(m *registration.MatchResources, req *Request) bool {
	if m == nil {
		return true
	}
	matches := func(rule registration.NamedRuleWithOperations) bool {
		_, ok := c.ruleMatches(rule.RuleWithOperations, m.MatchPolicy, req)
		return ok && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, req.Name))
	}
	return c.selectorsMatch(m.NamespaceSelector, m.ObjectSelector, req) && !slices.ContainsFunc(m.ExcludeResourceRules, matches) &&
		(len(m.ResourceRules) == 0 || slices.ContainsFunc(m.ResourceRules, matches))
}

// evaluateBinding evaluates a policy once for each parameter object that its binding names, until one fails.
func (c *Chain) evaluateBinding(ctx context.Context, p validatingPolicy, ref *registration.ParamRef, req *Request) (string, metav1.StatusReason, error) {
	if p.Spec.ParamKind == nil || ref == nil {
		return c.evaluatePolicy(ctx, p, nil, req)
	}
	resource := c.catalog.ForKind(schema.FromAPIVersionAndKind(p.Spec.ParamKind.APIVersion, p.Spec.ParamKind.Kind))
	if resource == nil {
		return "", "", fmt.Errorf("failed to configure policy: failed to find resource referenced by paramKind: %s", p.Spec.ParamKind.Kind)
	}
	namespace := ""
	if resource.Namespaced {
		namespace = cmp.Or(ref.Namespace, req.Namespace)
	}
	params, _ := c.store.List(resource.Storage, namespace)
	params = slices.DeleteFunc(params, func(obj store.Object) bool {
		return ref.Name != "" && obj.GetName() != ref.Name || !selects(ref.Selector, obj)
	})
	if len(params) == 0 && *ref.ParameterNotFoundAction == registration.DenyAction {
		return "", "", errors.New("failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	for _, param := range params {
		if message, reason, err := c.evaluatePolicy(ctx, p, param, req); message != "" || err != nil {
			return message, reason, err
		}
	}
	return "", "", nil
}

// evaluatePolicy evaluates a policy, and returns the message of the first validation that fails, or "" if none does.
func (c *Chain) evaluatePolicy(ctx context.Context, p validatingPolicy, params store.Object, req *Request) (string, metav1.StatusReason, error) {
	s, err := c.newScope(req)
	if err == nil && params != nil {
		s["params"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(params)
	}
	if err != nil {
		return "", "", err
	}
	if applies, err := s.holds(ctx, p.Spec.MatchConditions); !applies {
		return "", "", err
	}
	for _, variable := range p.Spec.Variables {
		value, err := s.evaluate(ctx, variable.Expression)
		if err != nil {
			value = types.WrapErr(errors.Unwrap(err)) // The error matters only if the variable is used.
		}
		s["variables"].(map[string]any)[variable.Name] = value
	}
	for _, validation := range p.Spec.Validations {
		value, err := s.evaluate(ctx, validation.Expression)
		if err != nil {
			return "", "", err
		}
		if value.Value() == true {
			continue
		}
		var computed string
		if validation.MessageExpression != "" {
			if value, err := s.evaluate(ctx, validation.MessageExpression); err == nil {
				computed, _ = value.Value().(string)
			}
		}
		return cmp.Or(computed, validation.Message, "failed expression: "+validation.Expression), ptr.Deref(validation.Reason, ""), nil
	}
	return "", "", nil
}
