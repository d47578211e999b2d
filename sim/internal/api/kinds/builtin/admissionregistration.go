package builtin

import (
	"net/url"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func admissionregistrationGroup() rules.Table {
	return rules.Table{
		"mutatingwebhookconfigurations.admissionregistration.k8s.io":     mutatingWebhookRules(),
		"validatingwebhookconfigurations.admissionregistration.k8s.io":   validatingWebhookRules(),
		"validatingadmissionpolicies.admissionregistration.k8s.io":       policyRules(),
		"validatingadmissionpolicybindings.admissionregistration.k8s.io": policyBindingRules(),
	}
}

func mutatingWebhookRules() rules.Kind[*registration.MutatingWebhookConfiguration] {
	type configuration = *registration.MutatingWebhookConfiguration
	return rules.Kind[configuration]{
		RequireVersion: true,
		Defaults: func(c configuration) {
			for i := range c.Webhooks {
				h := &c.Webhooks[i]
				rules.Default(&h.FailurePolicy, new(registration.Fail))
				rules.Default(&h.MatchPolicy, new(registration.Equivalent))
				rules.Default(&h.NamespaceSelector, &metav1.LabelSelector{})
				rules.Default(&h.ObjectSelector, &metav1.LabelSelector{})
				rules.Default(&h.TimeoutSeconds, new(int32(10)))
				rules.Default(&h.ReinvocationPolicy, new(registration.NeverReinvocationPolicy))
				defaultWebhookTarget(h.ClientConfig, h.Rules)
			}
		},
		Validate: func(c configuration) field.ErrorList {
			var p rules.Problems
			for i, h := range c.Webhooks {
				checkWebhook(&p, i, h.Name, h.ClientConfig, h.SideEffects, h.AdmissionReviewVersions)
				checkWebhookMatch(&p, i, *h.FailurePolicy, *h.MatchPolicy, h.Rules)
			}
			return p.List
		},
	}
}

func validatingWebhookRules() rules.Kind[*registration.ValidatingWebhookConfiguration] {
	type configuration = *registration.ValidatingWebhookConfiguration
	return rules.Kind[configuration]{
		RequireVersion: true,
		Defaults: func(c configuration) {
			for i := range c.Webhooks {
				h := &c.Webhooks[i]
				rules.Default(&h.FailurePolicy, new(registration.Fail))
				rules.Default(&h.MatchPolicy, new(registration.Equivalent))
				rules.Default(&h.NamespaceSelector, &metav1.LabelSelector{})
				rules.Default(&h.ObjectSelector, &metav1.LabelSelector{})
				rules.Default(&h.TimeoutSeconds, new(int32(10)))
				defaultWebhookTarget(h.ClientConfig, h.Rules)
			}
		},
		Validate: func(c configuration) field.ErrorList {
			var p rules.Problems
			for i, h := range c.Webhooks {
				checkWebhook(&p, i, h.Name, h.ClientConfig, h.SideEffects, h.AdmissionReviewVersions)
				checkWebhookMatch(&p, i, *h.FailurePolicy, *h.MatchPolicy, h.Rules)
			}
			return p.List
		},
	}
}

func defaultWebhookTarget(client registration.WebhookClientConfig, matches []registration.RuleWithOperations) {
	if client.Service != nil {
		rules.Default(&client.Service.Port, new(int32(443)))
	}
	for i := range matches {
		rules.Default(&matches[i].Scope, new(registration.AllScopes))
	}
}

func checkWebhook(p *rules.Problems, i int, name string, client registration.WebhookClientConfig, effects *registration.SideEffectClass, versions []string) {
	path := field.NewPath("webhooks").Index(i)
	p.Require(path.Child("name"), name != "")
	p.Require(path.Child("admissionReviewVersions"), len(versions) > 0)
	p.Require(path.Child("sideEffects"), effects != nil)
	if effects != nil {
		p.Add(rules.OneOf(path.Child("sideEffects"), *effects, registration.SideEffectClassNone, registration.SideEffectClassNoneOnDryRun)...)
	}
	if (client.URL == nil) == (client.Service == nil) {
		p.Add(field.Required(path.Child("clientConfig"), "exactly one of url or service is required"))
	} else if client.URL != nil {
		if parsed, err := url.Parse(*client.URL); err != nil || parsed.Scheme != "https" {
			p.Invalid(path.Child("clientConfig", "url"), *client.URL, "'https' is the only allowed URL scheme")
		}
	}
}

func checkWebhookMatch(p *rules.Problems, i int, failure registration.FailurePolicyType, match registration.MatchPolicyType, matches []registration.RuleWithOperations) {
	path := field.NewPath("webhooks").Index(i)
	p.Add(rules.OneOf(path.Child("failurePolicy"), failure, registration.Fail, registration.Ignore)...)
	p.Add(rules.OneOf(path.Child("matchPolicy"), match, registration.Equivalent, registration.Exact)...)
	for j, rule := range matches {
		checkMatchRule(p, path.Child("rules").Index(j), rule)
	}
}

func checkMatchRule(p *rules.Problems, path *field.Path, rule registration.RuleWithOperations) {
	p.Require(path.Child("apiGroups"), len(rule.APIGroups) > 0)
	p.Require(path.Child("apiVersions"), len(rule.APIVersions) > 0)
	p.Require(path.Child("resources"), len(rule.Resources) > 0)
	p.Require(path.Child("operations"), len(rule.Operations) > 0)
	for i, operation := range rule.Operations {
		p.Add(rules.OneOf(path.Child("operations").Index(i), operation,
			registration.OperationAll, registration.Connect, registration.Create, registration.Delete, registration.Update)...)
	}
}

func policyRules() rules.Kind[*registration.ValidatingAdmissionPolicy] {
	type policy = *registration.ValidatingAdmissionPolicy
	return rules.Kind[policy]{
		Generation:     true,
		RequireVersion: true,
		Defaults:       func(v policy) { rules.Default(&v.Spec.FailurePolicy, new(registration.Fail)) },
		Validate: func(v policy) field.ErrorList {
			var p rules.Problems
			p.Add(rules.OneOf(rules.Spec.Child("failurePolicy"), *v.Spec.FailurePolicy, registration.Fail, registration.Ignore)...)
			if v.Spec.ParamKind != nil {
				p.Add(field.Forbidden(rules.Spec.Child("paramKind"), "not simulated: policies with parameters"))
			}
			path := rules.Spec.Child("matchConstraints", "resourceRules")
			matches := ptr.Deref(v.Spec.MatchConstraints, registration.MatchResources{}).ResourceRules
			p.Require(path, len(matches) > 0)
			for i, rule := range matches {
				checkMatchRule(&p, path.Index(i), rule.RuleWithOperations)
			}
			return p.List
		},
	}
}

func policyBindingRules() rules.Kind[*registration.ValidatingAdmissionPolicyBinding] {
	type binding = *registration.ValidatingAdmissionPolicyBinding
	return rules.Kind[binding]{
		Generation:     true,
		RequireVersion: true,
		Validate: func(b binding) field.ErrorList {
			var p rules.Problems
			p.Require(rules.Spec.Child("policyName"), b.Spec.PolicyName != "")
			p.Require(rules.Spec.Child("validationActions"), len(b.Spec.ValidationActions) > 0)
			for i, action := range b.Spec.ValidationActions {
				p.Add(rules.OneOf(rules.Spec.Child("validationActions").Index(i), action, registration.Audit, registration.Deny, registration.Warn)...)
			}
			return p.List
		},
	}
}
