package kinds

import (
	"net/url"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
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
