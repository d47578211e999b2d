package builtin

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func rbacGroup() rules.Table {
	return rules.Table{
		"roles.rbac.authorization.k8s.io":               roleRules(),
		"clusterroles.rbac.authorization.k8s.io":        clusterRoleRules(),
		"rolebindings.rbac.authorization.k8s.io":        roleBindingRules(),
		"clusterrolebindings.rbac.authorization.k8s.io": clusterRoleBindingRules(),
	}
}

func roleRules() rules.Kind[*rbacv1.Role] {
	return rules.Kind[*rbacv1.Role]{
		Upsert:   true,
		Name:     rules.AnyName,
		Validate: func(r *rbacv1.Role) field.ErrorList { return validatePolicyRules(r.Rules) },
	}
}

func clusterRoleRules() rules.Kind[*rbacv1.ClusterRole] {
	return rules.Kind[*rbacv1.ClusterRole]{
		Upsert:   true,
		Name:     rules.AnyName,
		Validate: func(r *rbacv1.ClusterRole) field.ErrorList { return validatePolicyRules(r.Rules) },
	}
}

func roleBindingRules() rules.Kind[*rbacv1.RoleBinding] {
	type binding = *rbacv1.RoleBinding
	return rules.Kind[binding]{
		Upsert:         true,
		Name:           rules.AnyName,
		Defaults:       func(b binding) { defaultBinding(&b.RoleRef, b.Subjects) },
		Validate:       func(b binding) field.ErrorList { return validateBinding(b.RoleRef, b.Subjects, true) },
		ValidateUpdate: func(b, old binding) field.ErrorList { return validateSameRole(b.RoleRef, old.RoleRef) },
		Columns: []rules.Column[binding]{
			rules.Col("Role", func(b binding) string { return b.RoleRef.Kind + "/" + b.RoleRef.Name }),
			rules.Age[binding](),
		},
	}
}

func clusterRoleBindingRules() rules.Kind[*rbacv1.ClusterRoleBinding] {
	type binding = *rbacv1.ClusterRoleBinding
	return rules.Kind[binding]{
		Upsert:         true,
		Name:           rules.AnyName,
		Defaults:       func(b binding) { defaultBinding(&b.RoleRef, b.Subjects) },
		Validate:       func(b binding) field.ErrorList { return validateBinding(b.RoleRef, b.Subjects, false) },
		ValidateUpdate: func(b, old binding) field.ErrorList { return validateSameRole(b.RoleRef, old.RoleRef) },
		Columns: []rules.Column[binding]{
			rules.Col("Role", func(b binding) string { return b.RoleRef.Kind + "/" + b.RoleRef.Name }),
			rules.Age[binding](),
		},
	}
}

func validatePolicyRules(policy []rbacv1.PolicyRule) field.ErrorList {
	var p rules.Problems
	for i, rule := range policy {
		at := field.NewPath("rules").Index(i)
		p.Require(at.Child("verbs"), len(rule.Verbs) > 0)
		if len(rule.NonResourceURLs) == 0 {
			p.Require(at.Child("apiGroups"), len(rule.APIGroups) > 0)
			p.Require(at.Child("resources"), len(rule.Resources) > 0)
		}
	}
	return p.List
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	rules.Default(&role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if subjects[i].Kind != rbacv1.ServiceAccountKind {
			rules.Default(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func validateBinding(role rbacv1.RoleRef, subjects []rbacv1.Subject, namespaced bool) field.ErrorList {
	var p rules.Problems
	roleKinds := []string{"ClusterRole"}
	if namespaced {
		roleKinds = append(roleKinds, "Role")
	}
	p.Add(rules.OneOf(field.NewPath("roleRef", "kind"), role.Kind, roleKinds...)...)
	p.Require(field.NewPath("roleRef", "name"), role.Name != "")
	for i, subject := range subjects {
		at := field.NewPath("subjects").Index(i)
		p.Add(rules.OneOf(at.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)...)
		p.Require(at.Child("name"), subject.Name != "")
		p.Require(at.Child("namespace"), namespaced || subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != "")
	}
	return p.List
}

func validateSameRole(role, old rbacv1.RoleRef) field.ErrorList {
	if role != old {
		return field.ErrorList{field.Invalid(field.NewPath("roleRef"), role, "cannot change roleRef")}
	}
	return nil
}
