package core

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/rules"
)

type service = *corev1.Service

func serviceRules() rules.Kind[service] {
	return rules.Kind[service]{
		ShortNames: []string{"svc"},
		InAll:      true,
		Upsert:     true,
		Name:       apivalidation.NameIsDNS1035Label,
		Defaults:   defaultService,
		Validate:   validateService,
		ValidateUpdate: func(s, old service) field.ErrorList {
			var p rules.Problems
			if s.Spec.ClusterIP != old.Spec.ClusterIP && s.Spec.ClusterIP != "" && old.Spec.ClusterIP != "" {
				p.Invalid(rules.Spec.Child("clusterIPs").Index(0), []string{s.Spec.ClusterIP}, "may not change once set")
			}
			return p.List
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
					ports = append(ports, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
				}
				return rules.OrNone(ports...)
			}),
			rules.Age[service](),
			rules.Wide("Selector", func(s service) string { return labels.FormatLabels(s.Spec.Selector) }),
		},
		Adjust: func(r *kinds.Resource) { r.Subresources = append(r.Subresources, "proxy") },
	}
}

func defaultService(s service) {
	rules.Default(&s.Spec.Type, corev1.ServiceTypeClusterIP)
	rules.Default(&s.Spec.SessionAffinity, corev1.ServiceAffinityNone)
	if s.Spec.Type != corev1.ServiceTypeExternalName {
		rules.Default(&s.Spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	}
	if s.Spec.Type == corev1.ServiceTypeNodePort || s.Spec.Type == corev1.ServiceTypeLoadBalancer {
		rules.Default(&s.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		rules.Default(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("") {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
}

func validateService(s service) field.ErrorList {
	var p rules.Problems
	p.Add(rules.OneOf(rules.Spec.Child("type"), s.Spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)...)
	p.Add(metavalidation.ValidateLabels(s.Spec.Selector, rules.Spec.Child("selector"))...)
	p.Require(rules.Spec.Child("ports"), len(s.Spec.Ports) > 0 || s.Spec.ClusterIP == corev1.ClusterIPNone || s.Spec.Type == corev1.ServiceTypeExternalName)
	names, numbers := sets.New[string](), sets.New[string]()
	for i, port := range s.Spec.Ports {
		at := rules.Spec.Child("ports").Index(i)
		if port.Name != "" || len(s.Spec.Ports) > 1 {
			p.UniqueLabel(at.Child("name"), port.Name, names)
		}
		p.Invalid(at.Child("port"), port.Port, validation.IsValidPortNum(int(port.Port))...)
		number := fmt.Sprintf("%d/%s", port.Port, port.Protocol)
		if numbers.Has(number) {
			p.Add(field.Duplicate(at, number))
		}
		numbers.Insert(number)
	}
	return p.List
}
