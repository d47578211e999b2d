package bootstrap

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

const (
	read  = "get list watch"
	write = "create delete deletecollection patch update"
	// aggregateTo, with the name of a role, is the label that adds a ClusterRole's rules to that role.
	aggregateTo = "rbac.authorization.k8s.io/aggregate-to-"
)

// allow returns a rule. Verbs and resources are separated by spaces.
func allow(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

func allowPaths(verbs, paths string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), NonResourceURLs: strings.Fields(paths)}
}

// withStatus adds the status subresource of each resource.
func withStatus(resources string) string {
	return resources + " " + strings.Join(strings.Fields(resources), "/status ") + "/status"
}

// roles returns the roles that users and charts bind to, and the bindings that every user has.
func roles() []store.Object {
	const (
		apps    = "daemonsets deployments replicasets statefulsets"
		scales  = " deployments/scale replicasets/scale statefulsets/scale"
		streams = "pods/attach pods/exec pods/portforward pods/proxy services/proxy"
	)
	view := []rbacv1.PolicyRule{
		allow(read, "", withStatus("namespaces persistentvolumeclaims pods replicationcontrollers resourcequotas services")+
			" bindings configmaps endpoints events limitranges pods/log replicationcontrollers/scale serviceaccounts"),
		allow(read, "apps", withStatus(apps)+scales+" controllerrevisions"),
		allow(read, "autoscaling", withStatus("horizontalpodautoscalers")),
		allow(read, "batch", withStatus("cronjobs jobs")),
		allow(read, "discovery.k8s.io", "endpointslices"),
		allow(read, "networking.k8s.io", withStatus("ingresses")+" networkpolicies"),
		allow(read, "policy", withStatus("poddisruptionbudgets")),
	}
	edit := []rbacv1.PolicyRule{
		allow(read+" "+write, "", streams+" secrets"),
		allow(write, "", "configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale serviceaccounts services"),
		allow("create", "", "pods/eviction serviceaccounts/token"),
		allow("impersonate", "", "serviceaccounts"),
		allow(write, "apps", apps+scales+" deployments/rollback"),
		allow(write, "autoscaling", "horizontalpodautoscalers"),
		allow(write, "batch", "cronjobs jobs"),
		allow(read+" "+write, "coordination.k8s.io", "leases"),
		allow(write, "networking.k8s.io", "ingresses networkpolicies"),
		allow(write, "policy", "poddisruptionbudgets"),
	}
	admin := []rbacv1.PolicyRule{allow("create", "authorization.k8s.io", "localsubjectaccessreviews"), allow(read+" "+write, rbacv1.GroupName, "rolebindings roles")}
	authentication := allow(read, "", "configmaps")
	authentication.ResourceNames = []string{"extension-apiserver-authentication"}
	const public = "/healthz /livez /readyz /version /version/"
	return []store.Object{
		clusterRole("cluster-admin", "", allow("*", "*", "*"), allowPaths("*", "*")),
		aggregated(clusterRole("admin", "", slices.Concat(edit, view, admin)...)),
		aggregated(clusterRole("edit", "admin", slices.Concat(edit, view)...)),
		aggregated(clusterRole("view", "edit", view...)),
		clusterRole("system:aggregate-to-admin", "admin", admin...),
		clusterRole("system:aggregate-to-edit", "edit", edit...),
		clusterRole("system:aggregate-to-view", "view", view...),
		clusterRole("system:auth-delegator", "", allow("create", "authentication.k8s.io", "tokenreviews"), allow("create", "authorization.k8s.io", "subjectaccessreviews")),
		clusterRole("system:basic-user", "",
			allow("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"), allow("create", "authentication.k8s.io", "selfsubjectreviews")),
		clusterRole("system:discovery", "", allowPaths("get", "/api /api/* /apis /apis/* /openapi /openapi/* "+public)),
		clusterRole("system:public-info-viewer", "", allowPaths("get", public)),
		&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication-reader"}, Rules: []rbacv1.PolicyRule{authentication}},
		bind("cluster-admin", user.SystemPrivilegedGroup),
		bind("system:basic-user", user.AllAuthenticated),
		bind("system:discovery", user.AllAuthenticated),
		bind("system:public-info-viewer", user.AllAuthenticated, user.AllUnauthenticated),
	}
}

// clusterRole returns a role whose rules are also added to the role named partOf, if that is not empty.
func clusterRole(name, partOf string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"kubernetes.io/bootstrapping": "rbac-defaults"}}, Rules: rules}
	if partOf != "" {
		role.Labels[aggregateTo+partOf] = "true"
	}
	return role
}

func aggregated(role *rbacv1.ClusterRole) *rbacv1.ClusterRole {
	role.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{aggregateTo + role.Name: "true"}}}}
	return role
}

func bind(role string, groups ...string) *rbacv1.ClusterRoleBinding {
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: role}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}}
	for _, group := range groups {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: group})
	}
	return binding
}
