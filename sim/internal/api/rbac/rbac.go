// Package rbac authorizes API requests against the stored RBAC roles and bindings.
package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Access describes an action to authorize: a verb on either an API resource or a non-resource URL Path.
type Access struct {
	Verb                         string
	Resource                     schema.GroupResource
	Subresource, Namespace, Name string
	Path                         string
}

func (a Access) resourcePath() string {
	if a.Subresource == "" {
		return a.Resource.Resource
	}
	return a.Resource.Resource + "/" + a.Subresource
}

func (a Access) rule() rbacv1.PolicyRule {
	if a.Path != "" {
		return rbacv1.PolicyRule{Verbs: []string{a.Verb}, NonResourceURLs: []string{a.Path}}
	}
	rule := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Resource.Group}, Resources: []string{a.resourcePath()}}
	if a.Name != "" {
		rule.ResourceNames = []string{a.Name}
	}
	return rule
}

// Authorizer decides requests by RBAC. It reads the store for each decision, so a change to a role applies at once.
type Authorizer struct{ Store *store.Store }

// Check returns a Forbidden error unless RBAC permits the user to perform a.
func (z Authorizer) Check(who user.Info, a Access) error {
	if z.hasRules(who, a.Namespace, []rbacv1.PolicyRule{a.rule()}) {
		return nil
	}
	scope := "at the cluster scope"
	if a.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", a.Namespace)
	}
	return apierrors.NewForbidden(a.Resource, a.Name, fmt.Errorf("User %q cannot %s resource %q in API group %q %s", //nolint:staticcheck // A real server's wording.
		who.GetName(), a.Verb, a.resourcePath(), a.Resource.Group, scope))
}

// CheckGrant returns Forbidden if obj is a role or a binding that grants RBAC permissions that the user lacks, unless
// the user has the escalate or bind verb.
func (z Authorizer) CheckGrant(who user.Info, resource schema.GroupResource, obj store.Object) error {
	var granted []rbacv1.PolicyRule
	exemption := Access{Verb: "escalate", Resource: resource, Namespace: obj.GetNamespace(), Name: obj.GetName()}
	bind := func(ref rbacv1.RoleRef) {
		granted = z.roleRules(ref, obj.GetNamespace())
		exemption.Verb, exemption.Resource, exemption.Name = "bind", roleResource(ref), ref.Name
	}
	switch obj := obj.(type) {
	case *rbacv1.Role:
		granted = obj.Rules
	case *rbacv1.ClusterRole:
		granted = z.ClusterRoleRules(obj)
	case *rbacv1.RoleBinding:
		bind(obj.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		bind(obj.RoleRef)
	default:
		return nil
	}
	if z.hasRules(who, obj.GetNamespace(), granted) || z.Check(who, exemption) == nil {
		return nil
	}
	return apierrors.NewForbidden(resource, obj.GetName(),
		fmt.Errorf("user %q (groups=%q) is attempting to grant RBAC permissions not currently held", who.GetName(), who.GetGroups()))
}

func (z Authorizer) hasRules(who user.Info, namespace string, wanted []rbacv1.PolicyRule) bool {
	if slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
		return true
	}
	covered, _ := validation.Covers(z.Rules(who, namespace), wanted)
	return covered
}

// Rules returns all that a user may do in a namespace, or at the cluster scope if that is empty.
func (z Authorizer) Rules(who user.Info, namespace string) (owned []rbacv1.PolicyRule) {
	for _, b := range store.All[*rbacv1.ClusterRoleBinding](z.Store, rbacv1.Resource("clusterrolebindings"), "") {
		if binds(b.Subjects, "", who) {
			owned = append(owned, z.roleRules(b.RoleRef, "")...)
		}
	}
	if namespace != "" {
		for _, b := range store.All[*rbacv1.RoleBinding](z.Store, rbacv1.Resource("rolebindings"), namespace) {
			if binds(b.Subjects, namespace, who) {
				owned = append(owned, z.roleRules(b.RoleRef, namespace)...)
			}
		}
	}
	return owned
}

func binds(subjects []rbacv1.Subject, namespace string, who user.Info) bool {
	return slices.ContainsFunc(subjects, func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.UserKind:
			return s.Name == who.GetName()
		case rbacv1.GroupKind:
			return slices.Contains(who.GetGroups(), s.Name)
		}
		if s.Namespace == "" {
			s.Namespace = namespace
		}
		return who.GetName() == "system:serviceaccount:"+s.Namespace+":"+s.Name
	})
}

func roleResource(ref rbacv1.RoleRef) schema.GroupResource {
	if ref.Kind == "Role" {
		return rbacv1.Resource("roles")
	}
	return rbacv1.Resource("clusterroles")
}

func (z Authorizer) roleRules(ref rbacv1.RoleRef, namespace string) []rbacv1.PolicyRule {
	if ref.Kind != "Role" {
		namespace = ""
	}
	switch role := z.Store.Get(roleResource(ref), store.Key{Namespace: namespace, Name: ref.Name}).(type) {
	case *rbacv1.Role:
		return role.Rules
	case *rbacv1.ClusterRole:
		return z.ClusterRoleRules(role)
	}
	return nil
}

// ClusterRoleRules returns the rules of a ClusterRole. Those of an aggregated one are gathered afresh.
func (z Authorizer) ClusterRoleRules(role *rbacv1.ClusterRole) []rbacv1.PolicyRule {
	return z.gather(role, sets.New[string]())
}

func (z Authorizer) gather(role *rbacv1.ClusterRole, seen sets.Set[string]) (rules []rbacv1.PolicyRule) {
	if seen.Insert(role.Name); role.AggregationRule == nil {
		return role.Rules
	}
	for _, other := range store.All[*rbacv1.ClusterRole](z.Store, rbacv1.Resource("clusterroles"), "") {
		if !seen.Has(other.Name) && slices.ContainsFunc(role.AggregationRule.ClusterRoleSelectors, func(s metav1.LabelSelector) bool {
			selector, err := metav1.LabelSelectorAsSelector(&s)
			return err == nil && selector.Matches(labels.Set(other.Labels))
		}) {
			rules = append(rules, z.gather(other, seen)...)
		}
	}
	return rules
}
