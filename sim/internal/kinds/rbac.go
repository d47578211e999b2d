package kinds

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func roleRules() rules[*rbacv1.Role] {
	return rules[*rbacv1.Role]{
		upsert:   true,
		name:     anyName,
		validate: func(r *rbacv1.Role) field.ErrorList { return validatePolicyRules(r.Rules) },
	}
}

func clusterRoleRules() rules[*rbacv1.ClusterRole] {
	return rules[*rbacv1.ClusterRole]{
		upsert:   true,
		name:     anyName,
		validate: func(r *rbacv1.ClusterRole) field.ErrorList { return validatePolicyRules(r.Rules) },
	}
}

func roleBindingRules() rules[*rbacv1.RoleBinding] {
	type binding = *rbacv1.RoleBinding
	return rules[binding]{
		upsert:         true,
		name:           anyName,
		defaults:       func(b binding) { defaultBinding(&b.RoleRef, b.Subjects) },
		validate:       func(b binding) field.ErrorList { return validateBinding(b.RoleRef, b.Subjects, true) },
		validateUpdate: func(b, old binding) field.ErrorList { return validateSameRole(b.RoleRef, old.RoleRef) },
		columns: []column[binding]{
			col("Role", func(b binding) string { return b.RoleRef.Kind + "/" + b.RoleRef.Name }),
			ageColumn[binding](),
		},
	}
}

func clusterRoleBindingRules() rules[*rbacv1.ClusterRoleBinding] {
	type binding = *rbacv1.ClusterRoleBinding
	return rules[binding]{
		upsert:         true,
		name:           anyName,
		defaults:       func(b binding) { defaultBinding(&b.RoleRef, b.Subjects) },
		validate:       func(b binding) field.ErrorList { return validateBinding(b.RoleRef, b.Subjects, false) },
		validateUpdate: func(b, old binding) field.ErrorList { return validateSameRole(b.RoleRef, old.RoleRef) },
		columns: []column[binding]{
			col("Role", func(b binding) string { return b.RoleRef.Kind + "/" + b.RoleRef.Name }),
			ageColumn[binding](),
		},
	}
}

func validatePolicyRules(policy []rbacv1.PolicyRule) field.ErrorList {
	var p problems
	for i, rule := range policy {
		at := field.NewPath("rules").Index(i)
		p.require(at.Child("verbs"), len(rule.Verbs) > 0)
		if len(rule.NonResourceURLs) == 0 {
			p.require(at.Child("apiGroups"), len(rule.APIGroups) > 0)
			p.require(at.Child("resources"), len(rule.Resources) > 0)
		}
	}
	return p.list
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	setDefault(&role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if subjects[i].Kind != rbacv1.ServiceAccountKind {
			setDefault(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func validateBinding(role rbacv1.RoleRef, subjects []rbacv1.Subject, namespaced bool) field.ErrorList {
	var p problems
	roleKinds := []string{"ClusterRole"}
	if namespaced {
		roleKinds = append(roleKinds, "Role")
	}
	p.add(oneOf(field.NewPath("roleRef", "kind"), role.Kind, roleKinds...)...)
	p.require(field.NewPath("roleRef", "name"), role.Name != "")
	for i, subject := range subjects {
		at := field.NewPath("subjects").Index(i)
		p.add(oneOf(at.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)...)
		p.require(at.Child("name"), subject.Name != "")
		p.require(at.Child("namespace"), namespaced || subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != "")
	}
	return p.list
}

func validateSameRole(role, old rbacv1.RoleRef) field.ErrorList {
	if role != old {
		return field.ErrorList{field.Invalid(field.NewPath("roleRef"), role, "cannot change roleRef")}
	}
	return nil
}
