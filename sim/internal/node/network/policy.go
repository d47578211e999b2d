package network

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/podport"
)

// permits reports whether the NetworkPolicies of both pods let one connect to a port of the other. They never apply to
// a client outside the pods, such as the kubelet or a test. The caller holds the lock.
func (n *Network) permits(from, to *Endpoint, protocol corev1.Protocol, port int) bool {
	if from == nil || from == to {
		return true
	}
	t := target{to.pod, protocol, port}
	return n.allows(from.pod, networkingv1.PolicyTypeEgress, peer{to.pod, to.addr}, t) && n.allows(to.pod, networkingv1.PolicyTypeIngress, peer{from.pod, from.addr}, t)
}

// peer is the other end of a connection. Its pod is nil if it is the API server.
type peer struct {
	pod  *corev1.Pod
	addr netip.Addr
}

// target is the port that a connection is made to.
type target struct {
	pod      *corev1.Pod
	protocol corev1.Protocol
	port     int
}

// allows reports whether no policy isolates a pod in one direction, or one of those that do has a rule for the peer.
func (n *Network) allows(pod *corev1.Pod, direction networkingv1.PolicyType, other peer, t target) bool {
	isolated := false
	for _, policy := range n.objects.Policies(pod.Namespace) {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) || !selects(&policy.Spec.PodSelector, pod.Labels) {
			continue
		}
		isolated = true
		rules := policy.Spec.Ingress
		if direction == networkingv1.PolicyTypeEgress {
			rules = nil
			for _, rule := range policy.Spec.Egress {
				rules = append(rules, networkingv1.NetworkPolicyIngressRule{From: rule.To, Ports: rule.Ports})
			}
		}
		for _, rule := range rules {
			if (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, t.matches)) &&
				(len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(p networkingv1.NetworkPolicyPeer) bool { return n.isPeer(p, pod.Namespace, other) })) {
				return true
			}
		}
	}
	return !isolated
}

func (t target) matches(p networkingv1.NetworkPolicyPort) bool {
	if p.Port == nil || *p.Protocol != t.protocol {
		return *p.Protocol == t.protocol
	}
	first, ok := podport.Number(cmp.Or(t.pod, &corev1.Pod{}), *p.Port)
	return ok && first <= t.port && t.port <= int(ptr.Deref(p.EndPort, int32(first)))
}

func (n *Network) isPeer(p networkingv1.NetworkPolicyPeer, namespace string, other peer) bool {
	contains := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(other.addr)
	}
	switch {
	case p.IPBlock != nil:
		return contains(p.IPBlock.CIDR) && !slices.ContainsFunc(p.IPBlock.Except, contains)
	case other.pod == nil || p.PodSelector != nil && !selects(p.PodSelector, other.pod.Labels):
		return false
	case p.NamespaceSelector == nil:
		return other.pod.Namespace == namespace
	}
	return selects(p.NamespaceSelector, n.objects.NamespaceLabels(other.pod.Namespace))
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
