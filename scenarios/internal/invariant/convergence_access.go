package invariant

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// accessUnlikeSpec compares the client Service, the NetworkPolicy and etcd's users with the spec and the EtcdUsers.
func (e finalState) accessUnlikeSpec() string {
	if e.Reading == nil || len(e.Reading.Members) == 0 {
		return ""
	}
	spec, a := e.object.Spec, e.Reading.Access
	switch {
	case a.Unreadable != "":
		return a.Unreadable
	case spec.Service != nil && spec.Service.Type != "" && (a.Service == nil || a.Service.Spec.Type != spec.Service.Type):
		return "its Service is of another type"
	case spec.NetworkPolicy != nil && !admitsClients(a, spec.NetworkPolicy):
		return "its NetworkPolicy lacks a client"
	case spec.Auth == nil:
		return ""
	case a.AuthOn != spec.Auth.Enabled || e.object.Status.Auth.IsOn() != a.AuthOn:
		return "its authentication is not as spec.auth says"
	case !a.AuthOn:
		return ""
	}
	left := maps.Clone(a.Rights)
	for _, u := range recorder.Existing[*v1alpha1.EtcdUser](e.changes) {
		ready := meta.FindStatusCondition(u.Status.Conditions, v1alpha1.ConditionReady)
		if u.DeletionTimestamp != nil || ready == nil || ready.Reason != "Ready" || ready.ObservedGeneration != u.Generation {
			return "user " + u.Name + " is not ready: " + history.DescribeConditions(u.Status.Conditions)
		}
		if has, exists := left[u.Status.Username]; !exists || !sets.New(has...).Equal(rightsOf(u)) {
			return fmt.Sprintf("user %s has the rights %q", u.Name, has)
		}
		delete(left, u.Status.Username)
	}
	if len(left) > 0 {
		return fmt.Sprint("no EtcdUser stands for the users ", slices.Sorted(maps.Keys(left)))
	}
	return e.userWithoutSecret()
}

// userWithoutSecret describes an etcd user whose EtcdUser's Secret is gone or names another, or returns "". The operator
// does not watch Secrets, so status does not show that until it next reads them.
func (e finalState) userWithoutSecret() string {
	if e.Reading == nil || !e.Reading.Access.AuthOn {
		return ""
	}
	a := e.Reading.Access
	for _, u := range recorder.Existing[*v1alpha1.EtcdUser](e.changes) {
		if _, exists := a.Rights[u.Status.Username]; exists && a.Usernames[u.Status.SecretName] != u.Status.Username {
			return "user " + u.Name + " has no Secret for its user in etcd"
		}
	}
	return ""
}

func admitsClients(a recorder.Access, spec *v1alpha1.NetworkPolicy) bool {
	found := 0
	for _, client := range spec.Clients {
		if a.NetworkPolicy != nil && slices.ContainsFunc(a.NetworkPolicy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
			return slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool { return equality.Semantic.DeepEqual(peer, client) })
		}) {
			found++
		}
	}
	return a.NetworkPolicy != nil && found == len(spec.Clients)
}

// rightsOf returns a user's permissions in the form of [recorder.Access].
func rightsOf(u *v1alpha1.EtcdUser) sets.Set[string] {
	rights := sets.New[string]()
	for _, p := range u.Spec.Permissions {
		key, end := p.Key, ""
		if p.Prefix != "" {
			key, end = p.Prefix, clientv3.GetPrefixRangeEnd(p.Prefix)
		}
		for _, access := range []string{"Read", "Write"} {
			if strings.Contains(string(p.Access), access) {
				rights.Insert(fmt.Sprintf("%s %q %q", strings.ToUpper(access), key, end))
			}
		}
	}
	return rights
}
