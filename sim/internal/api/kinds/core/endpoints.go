package core

import (
	"fmt"
	"net"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

func endpointsRules() rules.Kind[*corev1.Endpoints] {
	type endpoints = *corev1.Endpoints
	return rules.Kind[endpoints]{
		ShortNames: []string{"ep"},
		Upsert:     true,
		Columns: []rules.Column[endpoints]{
			rules.Col("Endpoints", func(e endpoints) string {
				var all []string
				for _, subset := range e.Subsets {
					for _, address := range subset.Addresses {
						for _, port := range subset.Ports {
							all = append(all, net.JoinHostPort(address.IP, fmt.Sprint(port.Port)))
						}
					}
				}
				return rules.OrNone(all...)
			}),
			rules.Age[endpoints](),
		},
	}
}

var endpointsTypes = []check.Entry{
	check.Type[corev1.EndpointSubset]{Check: func(f check.Field, s *corev1.EndpointSubset) {
		f.Require(len(s.Addresses)+len(s.NotReadyAddresses) > 0, "must specify `addresses` or `notReadyAddresses`")
		for i, port := range s.Ports {
			f.At("ports").Index(i).At("name").Require(port.Name != "" || len(s.Ports) == 1)
		}
	}},
	check.Type[corev1.EndpointAddress]{Fields: check.Fields{"ip": check.RoutableIP.Required(), "hostname": check.DNSLabel, "nodeName": check.DNSSubdomain}},
	check.Type[corev1.EndpointPort]{
		Default: func(p *corev1.EndpointPort) { check.Default(&p.Protocol, corev1.ProtocolTCP) },
		Fields:  check.Fields{"name": check.DNSLabel, "port": check.Port, "protocol": check.Protocol, "appProtocol": check.QualifiedName},
	},
}
