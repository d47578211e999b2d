package apiserver

import (
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/rbac"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/tokens"
)

// authenticate returns the user that the request's bearer token belongs to. If the request impersonates another user
// and RBAC allows that, it returns the impersonated user.
func (s *Server) authenticate(r *http.Request) (user.Info, error) {
	token := r.Header.Get("Authorization")
	if token == "" && slices.Contains([]string{"/healthz", "/livez", "/readyz", "/version"}, r.URL.Path) {
		return &user.DefaultInfo{Name: user.Anonymous, Groups: []string{user.AllUnauthenticated}}, nil
	}
	who, _, err := s.Tokens.Verify(strings.TrimPrefix(token, "Bearer "))
	if err != nil {
		return nil, apierrors.NewUnauthorized("Unauthorized")
	}
	name, groups := r.Header.Get(authenticationv1.ImpersonateUserHeader), r.Header.Values(authenticationv1.ImpersonateGroupHeader)
	if name == "" {
		return who, nil
	}
	needs := []rbac.Access{{Resource: corev1.Resource("users"), Name: name}}
	if namespace, account, err := serviceaccount.SplitUsername(name); err == nil {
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
	return tokens.NewUser(name, groups), nil
}

func (s *Server) authorize(c *call) error {
	return s.authorizer.Check(c.user, rbac.Access{
		Verb: c.info.Verb, Resource: c.target.Resource.GroupResource(),
		Subresource: c.info.Subresource, Namespace: c.info.Namespace, Name: c.info.Name,
	})
}
