package builtin

import (
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	netutils "k8s.io/utils/net"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func discoveryGroup() rules.Group {
	type slice = *discoveryv1.EndpointSlice
	return rules.Group{
		Kinds: rules.Kinds{"endpointslices.discovery.k8s.io": rules.Kind[slice]{
			Generation: true,
			Update: func(s, old slice, _ string) {
				if !maps.Equal(s.Labels, old.Labels) {
					s.Generation = old.Generation + 1
				}
			},
			ValidateUpdate: func(f check.Field, s, old slice) { f.At("addressType").Immutable(s.AddressType, old.AddressType) },
			Columns: []rules.Column[slice]{
				rules.Col("AddressType", func(s slice) string { return string(s.AddressType) }),
				rules.Col("Endpoints", func(s slice) string {
					var addresses []string
					for _, e := range s.Endpoints {
						addresses = append(addresses, e.Addresses...)
					}
					return rules.OrNone(addresses...)
				}),
				rules.Age[slice](),
			},
		}},
		Types: []check.Entry{
			check.Type[discoveryv1.EndpointSlice]{Fields: check.Fields{"addressType": check.OneOf("FQDN", "IPv4", "IPv6").Required()}, Check: checkEndpointSlice},
			check.Type[discoveryv1.Endpoint]{Fields: check.Fields{"addresses": check.Required, "hostname": check.DNSLabel, "nodeName": check.DNSSubdomain}},
			check.Type[discoveryv1.EndpointPort]{
				Default: func(p *discoveryv1.EndpointPort) {
					check.Default(&p.Name, new(""))
					check.Default(&p.Protocol, new(corev1.ProtocolTCP))
				},
				Fields: check.Fields{"protocol": check.Protocol, "appProtocol": check.QualifiedName},
			},
		},
	}
}

func checkEndpointSlice(f check.Field, s *discoveryv1.EndpointSlice) {
	for i, e := range s.Endpoints {
		switch at := f.At("endpoints").Index(i).At("addresses"); s.AddressType {
		case discoveryv1.AddressTypeIPv4:
			at.Is(e.Addresses, check.All(check.RoutableIP, check.Matches(netutils.IsIPv4String, "must be an IPv4 address")))
		case discoveryv1.AddressTypeIPv6:
			at.Is(e.Addresses, check.All(check.RoutableIP, check.Matches(netutils.IsIPv6String, "must be an IPv6 address")))
		case discoveryv1.AddressTypeFQDN:
			at.Is(e.Addresses, check.DNSSubdomain)
		}
	}
	names := sets.New[string]()
	for i, port := range s.Ports {
		at := f.At("ports").Index(i).At("name")
		at.Is(*port.Name, check.DNSLabel)
		at.Unique(strconv.Quote(*port.Name), names)
	}
}
