package kinds

import (
	"net/url"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func mutatingWebhookRules() rules[*registration.MutatingWebhookConfiguration] {
	type configuration = *registration.MutatingWebhookConfiguration
	return rules[configuration]{
		versioned: true,
		defaults: func(c configuration) {
			for i := range c.Webhooks {
				h := &c.Webhooks[i]
				setDefault(&h.FailurePolicy, new(registration.Fail))
				setDefault(&h.MatchPolicy, new(registration.Equivalent))
				setDefault(&h.NamespaceSelector, &metav1.LabelSelector{})
				setDefault(&h.ObjectSelector, &metav1.LabelSelector{})
				setDefault(&h.TimeoutSeconds, new(int32(10)))
				setDefault(&h.ReinvocationPolicy, new(registration.NeverReinvocationPolicy))
				defaultWebhookTarget(h.ClientConfig, h.Rules)
			}
		},
		validate: func(c configuration) field.ErrorList {
			var p problems
			for i, h := range c.Webhooks {
				p.webhook(i, h.Name, h.ClientConfig, h.SideEffects, h.AdmissionReviewVersions)
				p.webhookMatch(i, *h.FailurePolicy, *h.MatchPolicy, h.Rules)
			}
			return p.list
		},
	}
}

func validatingWebhookRules() rules[*registration.ValidatingWebhookConfiguration] {
	type configuration = *registration.ValidatingWebhookConfiguration
	return rules[configuration]{
		versioned: true,
		defaults: func(c configuration) {
			for i := range c.Webhooks {
				h := &c.Webhooks[i]
				setDefault(&h.FailurePolicy, new(registration.Fail))
				setDefault(&h.MatchPolicy, new(registration.Equivalent))
				setDefault(&h.NamespaceSelector, &metav1.LabelSelector{})
				setDefault(&h.ObjectSelector, &metav1.LabelSelector{})
				setDefault(&h.TimeoutSeconds, new(int32(10)))
				defaultWebhookTarget(h.ClientConfig, h.Rules)
			}
		},
		validate: func(c configuration) field.ErrorList {
			var p problems
			for i, h := range c.Webhooks {
				p.webhook(i, h.Name, h.ClientConfig, h.SideEffects, h.AdmissionReviewVersions)
				p.webhookMatch(i, *h.FailurePolicy, *h.MatchPolicy, h.Rules)
			}
			return p.list
		},
	}
}

func defaultWebhookTarget(client registration.WebhookClientConfig, matches []registration.RuleWithOperations) {
	if client.Service != nil {
		setDefault(&client.Service.Port, new(int32(443)))
	}
	for i := range matches {
		setDefault(&matches[i].Scope, new(registration.AllScopes))
	}
}

func (p *problems) webhook(i int, name string, client registration.WebhookClientConfig, effects *registration.SideEffectClass, versions []string) {
	path := field.NewPath("webhooks").Index(i)
	p.require(path.Child("name"), name != "")
	p.require(path.Child("admissionReviewVersions"), len(versions) > 0)
	p.require(path.Child("sideEffects"), effects != nil)
	if effects != nil {
		p.add(oneOf(path.Child("sideEffects"), *effects, registration.SideEffectClassNone, registration.SideEffectClassNoneOnDryRun)...)
	}
	if (client.URL == nil) == (client.Service == nil) {
		p.add(field.Required(path.Child("clientConfig"), "exactly one of url or service is required"))
	} else if client.URL != nil {
		if parsed, err := url.Parse(*client.URL); err != nil || parsed.Scheme != "https" {
			p.invalid(path.Child("clientConfig", "url"), *client.URL, "'https' is the only allowed URL scheme")
		}
	}
}

func (p *problems) webhookMatch(i int, failure registration.FailurePolicyType, match registration.MatchPolicyType, matches []registration.RuleWithOperations) {
	path := field.NewPath("webhooks").Index(i)
	p.add(oneOf(path.Child("failurePolicy"), failure, registration.Fail, registration.Ignore)...)
	p.add(oneOf(path.Child("matchPolicy"), match, registration.Equivalent, registration.Exact)...)
	for j, rule := range matches {
		p.matchRule(path.Child("rules").Index(j), rule)
	}
}

func (p *problems) matchRule(path *field.Path, rule registration.RuleWithOperations) {
	p.require(path.Child("apiGroups"), len(rule.APIGroups) > 0)
	p.require(path.Child("apiVersions"), len(rule.APIVersions) > 0)
	p.require(path.Child("resources"), len(rule.Resources) > 0)
	p.require(path.Child("operations"), len(rule.Operations) > 0)
	for i, operation := range rule.Operations {
		p.add(oneOf(path.Child("operations").Index(i), operation,
			registration.OperationAll, registration.Connect, registration.Create, registration.Delete, registration.Update)...)
	}
}

func policyRules() rules[*registration.ValidatingAdmissionPolicy] {
	type policy = *registration.ValidatingAdmissionPolicy
	return rules[policy]{
		generation: true,
		versioned:  true,
		defaults:   func(v policy) { setDefault(&v.Spec.FailurePolicy, new(registration.Fail)) },
		validate: func(v policy) field.ErrorList {
			var p problems
			p.add(oneOf(specPath.Child("failurePolicy"), *v.Spec.FailurePolicy, registration.Fail, registration.Ignore)...)
			if v.Spec.ParamKind != nil {
				p.add(field.Forbidden(specPath.Child("paramKind"), "not simulated: policies with parameters"))
			}
			path := specPath.Child("matchConstraints", "resourceRules")
			matches := ptr.Deref(v.Spec.MatchConstraints, registration.MatchResources{}).ResourceRules
			p.require(path, len(matches) > 0)
			for i, rule := range matches {
				p.matchRule(path.Index(i), rule.RuleWithOperations)
			}
			return p.list
		},
	}
}

func policyBindingRules() rules[*registration.ValidatingAdmissionPolicyBinding] {
	type binding = *registration.ValidatingAdmissionPolicyBinding
	return rules[binding]{
		generation: true,
		versioned:  true,
		validate: func(b binding) field.ErrorList {
			var p problems
			p.require(specPath.Child("policyName"), b.Spec.PolicyName != "")
			p.require(specPath.Child("validationActions"), len(b.Spec.ValidationActions) > 0)
			for i, action := range b.Spec.ValidationActions {
				p.add(oneOf(specPath.Child("validationActions").Index(i), action, registration.Audit, registration.Deny, registration.Warn)...)
			}
			return p.list
		},
	}
}
