// Package admission holds the checks and changes that a real API server's
// admission plugins make, in the same order: built-in ones, then policies,
// then webhooks. They read the store directly, so they never lag behind it.
package admission

import (
	"context"
	"fmt"
	"net/netip"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/webhook"
)

// Request is an API write that admission has to check.
type Request struct {
	Operation                    admissionv1.Operation
	Resource                     *kinds.Resource
	Subresource, Namespace, Name string
	// Object is the new state and Old the stored one. Object is nil for a deletion, and Old for a creation.
	Object, Old store.Object
	Options     runtime.Object
	DryRun      bool
	User        user.Info
}

func (r *Request) forbidden(format string, args ...any) *apierrors.StatusError {
	name := r.Name
	if name == "" && r.Object != nil {
		name = r.Object.GetGenerateName()
	}
	return apierrors.NewForbidden(r.Resource.GroupResource(), name, fmt.Errorf(format, args...))
}

// Config is what the admission plugins need to know about the simulator.
type Config struct {
	// ServiceRange is the range from which Services get their cluster IPs.
	ServiceRange netip.Prefix
	// ServiceAccounts gives pods their service account and its token, and refuses those whose account is missing.
	ServiceAccounts bool
	Webhooks        webhook.Client
	// SkipsWebhooks, if set, reports whether a user's writes are admitted with no call of a webhook.
	SkipsWebhooks func(user string) bool
}

// Chain runs the admission plugins in order. It is safe for concurrent use.
type Chain struct {
	store    *store.Store
	catalog  *kinds.Catalog
	config   Config
	services allocator
}

// NewChain returns the admission plugins for one simulator.
func NewChain(s *store.Store, catalog *kinds.Catalog, config Config) *Chain {
	return &Chain{store: s, catalog: catalog, config: config}
}

type plugin func(context.Context, *Request) error

// Mutate runs the mutating plugins, which come before validation. It may change or replace req.Object.
func (c *Chain) Mutate(ctx context.Context, req *Request) error {
	return run(ctx, req, c.namespaceLifecycle, c.definitionLifecycle, c.preparePod, c.prepareStorage, c.prepareOthers, c.callMutatingWebhooks, c.allocateService)
}

// Validate runs the validating plugins on the object as it will be stored.
func (c *Chain) Validate(ctx context.Context, req *Request) error {
	return run(ctx, req, c.enforceLimits, c.podSecurity, c.claimExpansion, c.escalation, c.enforcePolicies, c.callValidatingWebhooks, c.enforceQuotas)
}

func run(ctx context.Context, req *Request, plugins ...plugin) error {
	for _, p := range plugins {
		if err := p(ctx, req); err != nil {
			return err
		}
	}
	return nil
}

func (c *Chain) namespace(name string) (*corev1.Namespace, bool) {
	return store.Find[*corev1.Namespace](c.store, corev1.Resource("namespaces"), "", name)
}

func (c *Chain) escalation(_ context.Context, req *Request) error {
	if req.Object == nil {
		return nil
	}
	return rbac.Authorizer{Store: c.store}.CheckGrant(req.User, req.Resource.GroupResource(), req.Object)
}
