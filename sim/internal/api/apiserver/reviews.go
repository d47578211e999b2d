package apiserver

import (
	"errors"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/tokens"
)

// review fills in the status of an access review or a token review.
func (s *Server) review(c *call, obj runtime.Object) (runtime.Object, error) {
	switch review := obj.(type) {
	case *authorizationv1.SelfSubjectAccessReview:
		review.Status.Allowed = s.allowed(c.user, review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes)
	case *authorizationv1.SubjectAccessReview:
		review.Status.Allowed = s.subjectAllowed(review.Spec)
	case *authorizationv1.LocalSubjectAccessReview:
		if about := review.Spec.ResourceAttributes; about == nil || about.Namespace != c.target.Namespace {
			return nil, apierrors.NewBadRequest("spec.resourceAttributes.namespace must match namespace: " + c.target.Namespace)
		}
		review.Status.Allowed = s.subjectAllowed(review.Spec)
	case *authorizationv1.SelfSubjectRulesReview:
		for _, rule := range s.authorizer.Rules(c.user, review.Spec.Namespace) {
			if len(rule.NonResourceURLs) > 0 {
				review.Status.NonResourceRules = append(review.Status.NonResourceRules, authorizationv1.NonResourceRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
			} else {
				review.Status.ResourceRules = append(review.Status.ResourceRules,
					authorizationv1.ResourceRule{Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames})
			}
		}
	case *authenticationv1.SelfSubjectReview:
		review.Status.UserInfo = admission.UserInfo(c.user)
	case *authenticationv1.TokenReview:
		who, audiences, err := s.Tokens.Verify(review.Spec.Token, review.Spec.Audiences...)
		if err != nil {
			review.Status = authenticationv1.TokenReviewStatus{Error: "invalid bearer token: " + err.Error()}
		} else {
			review.Status = authenticationv1.TokenReviewStatus{Authenticated: true, User: admission.UserInfo(who), Audiences: audiences}
		}
	default:
		return nil, registry.NotSimulated("%s", c.target.Resource.GroupResource())
	}
	return obj, nil
}

func (s *Server) subjectAllowed(spec authorizationv1.SubjectAccessReviewSpec) bool {
	return s.allowed(&user.DefaultInfo{Name: spec.User, Groups: spec.Groups}, spec.ResourceAttributes, spec.NonResourceAttributes)
}

func (s *Server) allowed(who user.Info, about *authorizationv1.ResourceAttributes, other *authorizationv1.NonResourceAttributes) bool {
	var access rbac.Access
	switch {
	case about != nil:
		access = rbac.Access{
			Verb: about.Verb, Resource: schema.GroupResource{Group: about.Group, Resource: about.Resource},
			Subresource: about.Subresource, Namespace: about.Namespace, Name: about.Name,
		}
	case other != nil:
		access = rbac.Access{Verb: other.Verb, Path: other.Path}
	default:
		return false
	}
	return s.authorizer.Check(who, access) == nil
}

// issueToken serves serviceaccounts/token.
func (s *Server) issueToken(t registry.Target, request *authenticationv1.TokenRequest) (runtime.Object, error) {
	account, err := s.registry.Get(registry.Target{Resource: t.Resource, Namespace: t.Namespace, Name: t.Name})
	if err != nil {
		return nil, err
	}
	spec := &request.Spec
	if check.Default(&spec.ExpirationSeconds, new(int64(3600))); *spec.ExpirationSeconds < 600 || *spec.ExpirationSeconds > 1<<32 {
		return nil, apierrors.NewInvalid(request.GroupVersionKind().GroupKind(), "", field.ErrorList{
			field.Invalid(field.NewPath("spec", "expirationSeconds"), *spec.ExpirationSeconds, "may not specify a duration less than 10 minutes, or more than 2^32 seconds"),
		})
	}
	if len(spec.Audiences) == 0 {
		spec.Audiences = []string{tokens.Audience}
	}
	binding := tokens.Binding{Namespace: t.Namespace, ServiceAccount: tokens.Ref{Name: t.Name, UID: account.GetUID()}}
	if ref := spec.BoundObjectRef; ref != nil {
		into, ok := map[string]**tokens.Ref{"Pod": &binding.Pod, "Secret": &binding.Secret, "Node": &binding.Node}[ref.Kind]
		if !ok {
			return nil, apierrors.NewBadRequest("cannot bind token to object of type " + ref.Kind)
		}
		target := registry.Target{Resource: s.Catalog.ForKind(corev1.SchemeGroupVersion.WithKind(ref.Kind)), Name: ref.Name}
		if target.Resource.Namespaced {
			target.Namespace = t.Namespace
		}
		bound, err := s.registry.Get(target)
		if err != nil {
			return nil, err
		}
		if ref.UID != "" && ref.UID != bound.GetUID() {
			return nil, apierrors.NewConflict(target.Resource.GroupResource(), ref.Name, errors.New("the UID in the bound object reference does not match the object's"))
		}
		*into = &tokens.Ref{Name: ref.Name, UID: bound.GetUID()}
	}
	expires := time.Now().Add(time.Duration(*spec.ExpirationSeconds) * time.Second)
	request.Namespace, request.Name = t.Namespace, t.Name
	request.Status = authenticationv1.TokenRequestStatus{Token: s.Tokens.ForServiceAccount(binding, spec.Audiences, expires), ExpirationTimestamp: metav1.NewTime(expires)}
	return request, nil
}
