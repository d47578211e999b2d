package builtin

import (
	"net/netip"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func networkingGroup() rules.Group {
	return rules.Group{Types: networkingTypes, Kinds: rules.Kinds{
		"ingresses.networking.k8s.io":       rules.Plain{ShortNames: []string{"ing"}, StoredOnly: true, Generation: true},
		"networkpolicies.networking.k8s.io": rules.Plain{ShortNames: []string{"netpol"}, Generation: true},
		"ingressclasses.networking.k8s.io": rules.Kind[*networkingv1.IngressClass]{
			StoredOnly: true,
			Generation: true,
			ValidateUpdate: func(f check.Field, c, old *networkingv1.IngressClass) {
				f.At("spec.controller").Immutable(c.Spec.Controller, old.Spec.Controller)
			},
		},
	}}
}

var wildcardHost = check.Text(func(host string) []string {
	if strings.Contains(host, "*") {
		return validation.IsWildcardDNS1123Subdomain(host)
	}
	return validation.IsDNS1123Subdomain(host)
})

var networkingTypes = []check.Entry{
	check.Type[networkingv1.NetworkPolicySpec]{
		Default: func(s *networkingv1.NetworkPolicySpec) {
			if len(s.PolicyTypes) > 0 {
				return
			}
			if s.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}; len(s.Egress) > 0 {
				s.PolicyTypes = append(s.PolicyTypes, networkingv1.PolicyTypeEgress)
			}
		},
		Fields: check.Fields{"policyTypes": check.OneOf("Ingress", "Egress")},
		Check: func(f check.Field, s *networkingv1.NetworkPolicySpec) {
			f.At("policyTypes").Want(len(s.PolicyTypes) <= 2, s.PolicyTypes, "may not specify more than two policyTypes")
		},
	},
	check.Type[networkingv1.NetworkPolicyPort]{
		Default: func(p *networkingv1.NetworkPolicyPort) { check.Default(&p.Protocol, new(corev1.ProtocolTCP)) },
		Fields:  check.Fields{"protocol": check.Protocol, "port": check.PortOrName, "endPort": check.Port},
		Check: func(f check.Field, p *networkingv1.NetworkPolicyPort) {
			f.At("endPort").Want(p.EndPort == nil || p.Port != nil && p.Port.Type == intstr.Int && *p.EndPort >= p.Port.IntVal, p.EndPort, "needs a numeric `port` that is not greater")
		},
	},
	check.Type[networkingv1.NetworkPolicyPeer]{Check: func(f check.Field, p *networkingv1.NetworkPolicyPeer) {
		peers := len(check.Members(*p))
		f.Require(peers > 0, "must specify a peer")
		f.Forbid(peers > 1 && p.IPBlock != nil, "may not specify both ipBlock and another peer")
	}},
	check.Type[networkingv1.IPBlock]{Fields: check.Fields{"cidr": check.CIDR.Required()}, Check: func(f check.Field, b *networkingv1.IPBlock) {
		if whole, err := netip.ParsePrefix(b.CIDR); err == nil {
			f.At("except").Is(b.Except, check.Matches(func(cidr string) bool {
				part, err := netip.ParsePrefix(cidr)
				return err == nil && whole.Contains(part.Addr()) && part.Bits() > whole.Bits()
			}, "must be a strict subset of `cidr`"))
		}
	}},

	check.Type[networkingv1.IngressSpec]{Fields: check.Fields{"ingressClassName": check.DNSSubdomain}, Check: func(f check.Field, s *networkingv1.IngressSpec) {
		f.Want(len(s.Rules) > 0 || s.DefaultBackend != nil, s.Rules, "either `defaultBackend` or `rules` must be specified")
	}},
	check.Type[networkingv1.IngressTLS]{Fields: check.Fields{"hosts": wildcardHost, "secretName": check.DNSSubdomain}},
	check.Type[networkingv1.IngressRule]{Fields: check.Fields{
		"host": check.All(wildcardHost, check.Matches(func(s string) bool { return netutils.ParseIPSloppy(s) == nil }, "must be a DNS name, not an IP address")),
	}},
	check.Type[networkingv1.HTTPIngressRuleValue]{Fields: check.Fields{"paths": check.Required}},
	check.Type[networkingv1.HTTPIngressPath]{
		Fields: check.Fields{"pathType": check.OneOf("Exact", "ImplementationSpecific", "Prefix").Required()},
		Check: func(f check.Field, p *networkingv1.HTTPIngressPath) {
			switch ptr.Deref(p.PathType, "") {
			case networkingv1.PathTypeExact, networkingv1.PathTypePrefix:
				f.At("path").Want(path.IsAbs(p.Path) && strings.TrimSuffix(path.Clean(p.Path), "/") == strings.TrimSuffix(p.Path, "/") && !strings.Contains(strings.ToLower(p.Path), "%2f"),
					p.Path, "must be an absolute path, with no empty, '.' or '..' element and no '%2f'")
			case networkingv1.PathTypeImplementationSpecific:
				f.At("path").Is(p.Path, check.AbsolutePath)
			}
		},
	},
	check.Type[networkingv1.IngressBackend]{Check: func(f check.Field, b *networkingv1.IngressBackend) {
		f.Want((b.Service == nil) != (b.Resource == nil), "", "exactly one of a resource and a service backend is required")
		if r := b.Resource; r != nil {
			f.At("resource.apiGroup").Is(r.APIGroup, check.DNSSubdomain)
			f.At("resource.kind").Is(r.Kind, check.PathSegment.Required())
			f.At("resource.name").Is(r.Name, check.PathSegment.Required())
		}
		if s := b.Service; s != nil {
			f.At("service.name").Is(s.Name, check.DNS1035Label.Required())
			f.At("service.port.name").Is(s.Port.Name, check.PortName)
			f.At("service.port.number").Is(s.Port.Number, check.Port.Optional())
			f.Want((s.Port.Name == "") != (s.Port.Number == 0), "", "exactly one of a port name and a port number is required")
		}
	}},
	check.Type[networkingv1.IngressLoadBalancerIngress]{Fields: check.Fields{"ip": check.IP, "hostname": check.HostName}},
	check.Type[networkingv1.IngressClassSpec]{Fields: check.Fields{"controller": check.All(check.DomainPrefixedPath, check.MaxLength(250)).Required()}},
	check.Type[networkingv1.IngressClassParametersReference]{
		Default: func(r *networkingv1.IngressClassParametersReference) { check.Default(&r.Scope, new("Cluster")) },
		Fields: check.Fields{
			"apiGroup": check.DNSSubdomain, "kind": check.PathSegment.Required(), "name": check.PathSegment.Required(),
			"scope": check.OneOf("Cluster", "Namespace"), "namespace": check.DNSLabel,
		},
		Check: func(f check.Field, r *networkingv1.IngressClassParametersReference) {
			f.At("namespace").Require(*r.Scope != "Namespace" || r.Namespace != nil)
			f.At("namespace").Forbid(*r.Scope == "Cluster" && r.Namespace != nil, "may not be set when `scope` is 'Cluster'")
		},
	},
}
