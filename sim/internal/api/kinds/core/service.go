package core

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

type service = *corev1.Service

func serviceRules() rules.Kind[service] {
	return rules.Kind[service]{
		ShortNames: []string{"svc"},
		InAll:      true,
		Upsert:     true,
		Name:       apivalidation.NameIsDNS1035Label,
		ValidateUpdate: func(f check.Field, s, old service) {
			if s.Spec.ClusterIP != "" && old.Spec.ClusterIP != "" {
				f.At("spec.clusterIPs").Index(0).Want(s.Spec.ClusterIP == old.Spec.ClusterIP, s.Spec.ClusterIPs, "may not change once set")
			}
			if s.Spec.Type == corev1.ServiceTypeLoadBalancer && old.Spec.Type == corev1.ServiceTypeLoadBalancer {
				f.At("spec.loadBalancerClass").Immutable(s.Spec.LoadBalancerClass, old.Spec.LoadBalancerClass)
			}
			if kinds.NeedsHealthCheck(s) && kinds.NeedsHealthCheck(old) {
				f.At("spec.healthCheckNodePort").Immutable(s.Spec.HealthCheckNodePort, old.Spec.HealthCheckNodePort)
			}
		},
		Update: func(s, _ service, subresource string) {
			if subresource == "" && s.Spec.Type != corev1.ServiceTypeLoadBalancer {
				s.Status.LoadBalancer = corev1.LoadBalancerStatus{}
			}
		},
		ValidateStatus: func(f check.Field, s, _ service) {
			f.At("status.loadBalancer.ingress").Forbid(s.Spec.Type != corev1.ServiceTypeLoadBalancer && len(s.Status.LoadBalancer.Ingress) > 0,
				"may only be used when `spec.type` is 'LoadBalancer'")
		},
		Fields: func(s service) fields.Set {
			return fields.Set{"spec.clusterIP": s.Spec.ClusterIP, "spec.type": string(s.Spec.Type)}
		},
		Columns: []rules.Column[service]{
			rules.Col("Type", func(s service) string { return string(s.Spec.Type) }),
			rules.Col("Cluster-IP", func(s service) string { return rules.OrNone(s.Spec.ClusterIP) }),
			rules.Col("External-IP", func(s service) string { return rules.OrNone(s.Spec.ExternalIPs...) }),
			rules.Col("Port(s)", func(s service) string {
				var ports []string
				for _, port := range s.Spec.Ports {
					ports = append(ports, strings.Replace(fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol), ":0/", "/", 1))
				}
				return rules.OrNone(ports...)
			}),
			rules.Age[service](),
			rules.Wide("Selector", func(s service) string { return labels.FormatLabels(s.Spec.Selector) }),
		},
		Adjust: func(r *kinds.Resource) { r.Subresources = append(r.Subresources, "proxy") },
	}
}

var serviceTypes = []check.Entry{
	check.Type[corev1.Service]{Default: defaultService},
	check.Type[corev1.ServiceSpec]{Check: checkServiceSpec, Fields: check.Fields{
		"type":                  check.OneOf("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
		"selector":              check.Labels,
		"sessionAffinity":       check.OneOf("ClientIP", "None"),
		"externalIPs":           check.RoutableIP,
		"externalTrafficPolicy": check.OneOf("Cluster", "Local"),
		"internalTrafficPolicy": check.OneOf("Cluster", "Local"),
		"ipFamilies":            check.OneOf("IPv4", "IPv6"),
		"ipFamilyPolicy":        check.OneOf("PreferDualStack", "RequireDualStack", "SingleStack"),
		"loadBalancerClass":     check.QualifiedName,
		"trafficDistribution":   check.OneOf("PreferClose", "PreferSameZone", "PreferSameNode"),
	}},
	check.Type[corev1.ServicePort]{
		Default: func(p *corev1.ServicePort) {
			check.Default(&p.Protocol, corev1.ProtocolTCP)
			if p.TargetPort == intstr.FromInt32(0) || p.TargetPort == intstr.FromString("") {
				p.TargetPort = intstr.FromInt32(p.Port)
			}
		},
		Fields: check.Fields{"name": check.DNSLabel, "port": check.Port, "protocol": check.Protocol, "targetPort": check.PortOrName, "appProtocol": check.QualifiedName},
	},
	check.Type[corev1.ClientIPConfig]{Fields: check.Fields{"timeoutSeconds": check.Between(1, 86400)}},
	check.Type[corev1.LoadBalancerIngress]{
		Fields: check.Fields{"ip": check.IP, "hostname": check.HostName, "ipMode": check.OneOf("VIP", "Proxy")},
		Check: func(f check.Field, in *corev1.LoadBalancerIngress) {
			f.At("ipMode").Forbid(in.IPMode != nil && in.IP == "", "may not be specified when `ip` is not set")
		},
	},
}

func defaultService(s service) {
	spec := &s.Spec
	check.Default(&spec.Type, corev1.ServiceTypeClusterIP)
	check.Default(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	switch spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		check.Default(&spec.SessionAffinityConfig, &corev1.SessionAffinityConfig{})
		check.Default(&spec.SessionAffinityConfig.ClientIP, &corev1.ClientIPConfig{})
		check.Default(&spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, new(corev1.DefaultClientIPServiceAffinitySeconds))
	}
	if kinds.ExternallyAccessible(s) {
		check.Default(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		spec.InternalTrafficPolicy = nil
	} else {
		check.Default(&spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	}
	if spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	check.Default(&spec.AllocateLoadBalancerNodePorts, new(true))
	for i, in := range s.Status.LoadBalancer.Ingress {
		if in.IP != "" {
			check.Default(&s.Status.LoadBalancer.Ingress[i].IPMode, new(corev1.LoadBalancerIPModeVIP))
		}
	}
}

func checkServiceSpec(f check.Field, spec *corev1.ServiceSpec) {
	s := &corev1.Service{Spec: *spec}
	headless, balanced := spec.ClusterIP == corev1.ClusterIPNone, spec.Type == corev1.ServiceTypeLoadBalancer
	f.At("ports").Require(len(spec.Ports) > 0 || headless || spec.Type == corev1.ServiceTypeExternalName)
	f.At("clusterIPs").Index(0).Want(!headless || !balanced && spec.Type != corev1.ServiceTypeNodePort, spec.ClusterIP, "may not be set to 'None' for "+string(spec.Type)+" services")
	if spec.Type == corev1.ServiceTypeExternalName {
		const why = "may not be set for ExternalName services"
		f.At("clusterIPs").Forbid(spec.ClusterIP != "", why)
		f.At("ipFamilies").Forbid(len(spec.IPFamilies) > 0, why)
		f.At("ipFamilyPolicy").Forbid(spec.IPFamilyPolicy != nil, why)
		f.At("externalName").Is(strings.TrimSuffix(spec.ExternalName, "."), check.DNSSubdomain.Required())
	}
	const onlyBalanced = "may only be used when `type` is 'LoadBalancer'"
	f.At("allocateLoadBalancerNodePorts").Forbid(!balanced && spec.AllocateLoadBalancerNodePorts != nil, onlyBalanced)
	f.At("loadBalancerClass").Forbid(!balanced && spec.LoadBalancerClass != nil, onlyBalanced)
	f.At("LoadBalancerSourceRanges").Forbid(!balanced && len(spec.LoadBalancerSourceRanges) > 0, onlyBalanced)
	for i, cidr := range spec.LoadBalancerSourceRanges {
		f.At("LoadBalancerSourceRanges").Index(i).Is(new(strings.TrimSpace(cidr)), check.CIDR)
	}
	f.At("externalTrafficPolicy").Forbid(spec.ExternalTrafficPolicy != "" && !kinds.ExternallyAccessible(s), "may only be set for externally-accessible services")
	f.At("healthCheckNodePort").Forbid(spec.HealthCheckNodePort != 0 && !kinds.NeedsHealthCheck(s), "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")

	names, ports, nodePorts := sets.New[string](), sets.New[string](), sets.New[string]()
	for i, port := range spec.Ports {
		at := f.At("ports").Index(i)
		at.At("name").Require(port.Name != "" || len(spec.Ports) == 1)
		at.At("name").Unique(port.Name, names)
		at.Unique(fmt.Sprintf("%d/%s", port.Port, port.Protocol), ports)
		if port.NodePort != 0 {
			at.At("nodePort").Forbid(spec.Type == corev1.ServiceTypeClusterIP, "may not be used when `type` is 'ClusterIP'")
			at.At("nodePort").Unique(fmt.Sprintf("%d/%s", port.NodePort, port.Protocol), nodePorts)
		}
	}
}
