package builtin

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

func rbacGroup() rules.Group {
	return rules.Group{Types: rbacTypes, Kinds: rules.Kinds{
		"roles.rbac.authorization.k8s.io":               rules.Plain{Upsert: true, Name: rules.AnyName},
		"clusterroles.rbac.authorization.k8s.io":        rules.Plain{Upsert: true, Name: rules.AnyName},
		"rolebindings.rbac.authorization.k8s.io":        bindingRules(func(b *rbacv1.RoleBinding) rbacv1.RoleRef { return b.RoleRef }),
		"clusterrolebindings.rbac.authorization.k8s.io": bindingRules(func(b *rbacv1.ClusterRoleBinding) rbacv1.RoleRef { return b.RoleRef }),
	}}
}

func bindingRules[T store.Object](role func(T) rbacv1.RoleRef) rules.Kind[T] {
	return rules.Kind[T]{
		Upsert: true,
		Name:   rules.AnyName,
		ValidateUpdate: func(f check.Field, b, old T) {
			f.At("roleRef").Want(role(b) == role(old), role(b), "cannot change roleRef")
		},
		Columns: []rules.Column[T]{rules.Col("Role", func(b T) string { return role(b).Kind + "/" + role(b).Name }), rules.Age[T]()},
	}
}

var rbacTypes = []check.Entry{
	check.Type[rbacv1.Role]{Check: func(f check.Field, r *rbacv1.Role) {
		for i, rule := range r.Rules {
			f.At("rules").Index(i).At("nonResourceURLs").Forbid(len(rule.NonResourceURLs) > 0, "namespaced rules cannot apply to non-resource URLs")
		}
	}},
	check.Type[rbacv1.PolicyRule]{Fields: check.Fields{"verbs": check.Required}, Check: func(f check.Field, r *rbacv1.PolicyRule) {
		if len(r.NonResourceURLs) == 0 {
			f.At("apiGroups").Require(len(r.APIGroups) > 0)
			f.At("resources").Require(len(r.Resources) > 0)
		} else {
			f.At("nonResourceURLs").Forbid(len(r.APIGroups)+len(r.Resources)+len(r.ResourceNames) > 0, "rules cannot apply to both regular resources and non-resource URLs")
		}
	}},
	check.Type[rbacv1.AggregationRule]{Fields: check.Fields{"clusterRoleSelectors": check.Required}, Check: func(f check.Field, r *rbacv1.AggregationRule) {
		for i, selector := range r.ClusterRoleSelectors {
			_, err := metav1.LabelSelectorAsSelector(&selector)
			f.At("clusterRoleSelectors").Index(i).Want(err == nil, selector, "invalid label selector")
		}
	}},
	check.Type[rbacv1.RoleRef]{
		Default: func(r *rbacv1.RoleRef) { check.Default(&r.APIGroup, rbacv1.GroupName) },
		Fields:  check.Fields{"apiGroup": check.OneOf(rbacv1.GroupName), "kind": check.OneOf("Role", "ClusterRole").Required(), "name": check.PathSegment.Required()},
	},
	check.Type[rbacv1.ClusterRoleBinding]{Check: func(f check.Field, b *rbacv1.ClusterRoleBinding) {
		f.At("roleRef.kind").Want(b.RoleRef.Kind != "Role", b.RoleRef.Kind, "must be ClusterRole")
		for i, s := range b.Subjects {
			f.At("subjects").Index(i).At("namespace").Require(s.Kind != rbacv1.ServiceAccountKind || s.Namespace != "")
		}
	}},
	check.Type[rbacv1.Subject]{
		Default: func(s *rbacv1.Subject) {
			if s.Kind == rbacv1.UserKind || s.Kind == rbacv1.GroupKind {
				check.Default(&s.APIGroup, rbacv1.GroupName)
			}
		},
		Fields: check.Fields{"name": check.Required, "kind": check.OneOf(rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind).Required()},
		Check: func(f check.Field, s *rbacv1.Subject) {
			switch s.Kind {
			case rbacv1.ServiceAccountKind:
				f.At("name").Is(s.Name, check.DNSSubdomain)
				f.At("apiGroup").Is(s.APIGroup, check.OneOf(""))
			case rbacv1.UserKind, rbacv1.GroupKind:
				f.At("apiGroup").Is(s.APIGroup, check.OneOf(rbacv1.GroupName))
			}
		},
	},
}
