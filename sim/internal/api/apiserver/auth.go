package apiserver

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
)

// Tokens are the bearer tokens that the server accepts. They never expire.
type Tokens struct {
	mu sync.Mutex
	// issued holds the tokens issued so far, keyed by user name and groups.
	issued map[string]string
	users  map[string]user.Info
}

// For returns the bearer token of a user who has the given groups, plus the groups that the user name implies.
func (t *Tokens) For(name string, groups ...string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.issued == nil {
		t.issued, t.users = map[string]string{}, map[string]user.Info{}
	}
	key := name + "\x00" + strings.Join(groups, "\x00")
	if t.issued[key] == "" {
		t.issued[key] = rand.Text()
		t.users[t.issued[key]] = newUser(name, groups)
	}
	return t.issued[key]
}

func (t *Tokens) user(token string) user.Info {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.users[token]
}

func newUser(name string, groups []string) user.Info {
	who := &user.DefaultInfo{Name: name}
	if namespace, _, ok := splitServiceAccount(name); ok {
		who.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
	}
	who.Groups = append(append(who.Groups, groups...), user.AllAuthenticated)
	return who
}

func splitServiceAccount(username string) (namespace, name string, ok bool) {
	rest, ok := strings.CutPrefix(username, "system:serviceaccount:")
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, ":")
}

// authenticate returns the user that the request's bearer token belongs to. If the request impersonates another user
// and RBAC allows that, it returns the impersonated user.
func (s *Server) authenticate(r *http.Request) (user.Info, error) {
	who := s.Tokens.user(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if who == nil {
		return nil, apierrors.NewUnauthorized("Unauthorized")
	}
	name, groups := r.Header.Get(authenticationv1.ImpersonateUserHeader), r.Header.Values(authenticationv1.ImpersonateGroupHeader)
	if name == "" {
		return who, nil
	}
	needs := []rbac.Access{{Resource: corev1.Resource("users"), Name: name}}
	if namespace, account, ok := splitServiceAccount(name); ok {
		needs[0] = rbac.Access{Resource: corev1.Resource("serviceaccounts"), Namespace: namespace, Name: account}
	}
	for _, group := range groups {
		needs = append(needs, rbac.Access{Resource: corev1.Resource("groups"), Name: group})
	}
	for _, access := range needs {
		access.Verb = "impersonate"
		if err := s.authorizer.Check(who, access); err != nil {
			return nil, err
		}
	}
	return newUser(name, groups), nil
}

func (s *Server) authorize(c *call) error {
	if c.target.Resource.Review && strings.HasPrefix(c.info.Resource, "selfsubject") {
		return nil
	}
	return s.authorizer.Check(c.user, rbac.Access{
		Verb: c.info.Verb, Resource: c.target.Resource.GroupResource(),
		Subresource: c.info.Subresource, Namespace: c.info.Namespace, Name: c.info.Name,
	})
}

// review fills in the status of an access review or a token review.
func (s *Server) review(c *call, obj runtime.Object) (runtime.Object, error) {
	switch review := obj.(type) {
	case *authorizationv1.SelfSubjectAccessReview:
		review.Status.Allowed = s.allowed(c.user, review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes)
	case *authorizationv1.SubjectAccessReview:
		who := &user.DefaultInfo{Name: review.Spec.User, Groups: review.Spec.Groups}
		review.Status.Allowed = s.allowed(who, review.Spec.ResourceAttributes, review.Spec.NonResourceAttributes)
	case *authenticationv1.SelfSubjectReview:
		review.Status.UserInfo = authenticationv1.UserInfo{Username: c.user.GetName(), Groups: c.user.GetGroups()}
	case *authenticationv1.TokenReview:
		if who := s.Tokens.user(review.Spec.Token); who != nil {
			review.Status.Authenticated = true
			review.Status.User = authenticationv1.UserInfo{Username: who.GetName(), Groups: who.GetGroups()}
		}
	default:
		return nil, registry.NotSimulated("%s", c.target.Resource.GroupResource())
	}
	return obj, nil
}

func (s *Server) allowed(who user.Info, resource *authorizationv1.ResourceAttributes, other *authorizationv1.NonResourceAttributes) bool {
	var access rbac.Access
	switch {
	case resource != nil:
		access = rbac.Access{
			Verb: resource.Verb, Resource: schema.GroupResource{Group: resource.Group, Resource: resource.Resource},
			Subresource: resource.Subresource, Namespace: resource.Namespace, Name: resource.Name,
		}
	case other != nil:
		access = rbac.Access{Verb: other.Verb, Path: other.Path}
	default:
		return false
	}
	return s.authorizer.Check(who, access) == nil
}
