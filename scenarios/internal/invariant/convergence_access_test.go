package invariant

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

func TestAccessIsJudgedByWhatEtcdAndTheAPIHave(t *testing.T) {
	const readsA = `READ "/a/" "/a0"`
	clients := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
	// found is a cluster with a user, a Service and a NetworkPolicy that are all as wanted, until change is made.
	found := func(change func(*recorder.Access)) func(*builder) {
		return func(s *builder) {
			s.edit(func(spec *v1alpha1.EtcdClusterSpec) {
				spec.Auth, spec.Service = &v1alpha1.Auth{Enabled: true}, &v1alpha1.Service{Type: corev1.ServiceTypeNodePort}
				spec.NetworkPolicy = &v1alpha1.NetworkPolicy{Clients: clients}
			})
			s.object.Status.Auth = &v1alpha1.AuthStatus{Enabled: true}
			s.report(v1alpha1.ConditionProgressing, false, "Reconciled")
			s.add(&v1alpha1.EtcdUser{
				ObjectMeta: named("user", "a"),
				Spec:       v1alpha1.EtcdUserSpec{ClusterName: "demo", Permissions: []v1alpha1.Permission{{Prefix: "/a/", Access: v1alpha1.AccessRead}}},
				Status:     v1alpha1.EtcdUserStatus{Username: "a", SecretName: "s", Conditions: []metav1.Condition{condition(v1alpha1.ConditionReady, true, "Ready")}},
			})
			s.read()
			s.Reading.Access = recorder.Access{
				AuthOn: true, Rights: map[string][]string{"a": {readsA}}, Usernames: map[string]string{"s": "a"},
				Service:       &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort}},
				NetworkPolicy: &networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{From: clients}}}},
			}
			change(&s.Reading.Access)
		}
	}
	blocked := func(change func(*recorder.Access)) func(*builder) {
		return func(s *builder) {
			found(change)(s)
			s.Reading.Access.NetworkPolicy = nil
			s.h.Obstacles = map[string][]string{"step": {"WriteRefused"}}
			s.report(v1alpha1.ConditionDegraded, true, "WriteRefused")
		}
	}
	runCases(t, Convergence, checkConvergence, map[string]testCase{
		"all is as wanted":       {1, found(func(*recorder.Access) {}), ""},
		"authentication is off":  {1, found(func(a *recorder.Access) { a.AuthOn = false }), "spec.auth"},
		"a user is lacking":      {1, found(func(a *recorder.Access) { clear(a.Rights) }), "has the rights"},
		"a user may write too":   {1, found(func(a *recorder.Access) { a.Rights["a"] = []string{readsA, `WRITE "/a/" "/a0"`} }), "has the rights"},
		"a deleted user is left": {1, found(func(a *recorder.Access) { a.Rights["b"] = nil }), "no EtcdUser"},
		"a Secret is gone":       {1, found(func(a *recorder.Access) { clear(a.Usernames) }), "no Secret"},
		"a Secret names another": {1, found(func(a *recorder.Access) { a.Usernames["s"] = "b" }), "no Secret"},
		"an obstacle":            {1, blocked(func(*recorder.Access) {}), ""},
		"an obstacle, no Secret": {1, blocked(func(a *recorder.Access) { clear(a.Usernames) }), "no Secret"},
		"the Service is closed":  {1, found(func(a *recorder.Access) { a.Service.Spec.Type = corev1.ServiceTypeClusterIP }), "another type"},
		"a client is shut out":   {1, found(func(a *recorder.Access) { a.NetworkPolicy.Spec.Ingress = nil }), "lacks a client"},
	})
}
