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
		message, reason, err := c.evaluatePolicy(ctx, p, req)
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

// evaluatePolicy evaluates a policy, and returns the message of the first validation that fails, or "" if none does.
func (c *Chain) evaluatePolicy(ctx context.Context, p validatingPolicy, req *Request) (string, metav1.StatusReason, error) {
	s, err := c.newScope(req)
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
