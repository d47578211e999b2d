package kubebuilder

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// SetupWebhookWithManager registers the defaulting and the validating webhook of Greeting.
func SetupWebhookWithManager(manager ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(manager, &Greeting{}).WithDefaulter(webhooks{}).WithValidator(webhooks{}).Complete()
}

type webhooks struct{}

func (webhooks) Default(_ context.Context, g *Greeting) error {
	if g.Spec.Word == "" {
		g.Spec.Word = "Hello"
	}
	return nil
}

func (webhooks) ValidateCreate(_ context.Context, g *Greeting) (admission.Warnings, error) {
	if g.Spec.Whom == "nobody" {
		return nil, errors.New("nobody cannot be greeted")
	}
	return nil, nil
}

func (webhooks) ValidateUpdate(_ context.Context, old, g *Greeting) (admission.Warnings, error) {
	if g.Spec.Whom != old.Spec.Whom {
		return nil, errors.New("spec.whom cannot change")
	}
	return nil, nil
}

func (webhooks) ValidateDelete(_ context.Context, g *Greeting) (admission.Warnings, error) {
	if g.Labels["keep"] != "" {
		return nil, errors.New("remove the label keep first")
	}
	return nil, nil
}
