package kinds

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
)

type service = *corev1.Service

func serviceRules() rules[service] {
	return rules[service]{
		shortNames: []string{"svc"},
		inAll:      true,
		upsert:     true,
		name:       apivalidation.NameIsDNS1035Label,
		defaults:   defaultService,
		validate:   validateService,
		validateUpdate: func(s, old service) field.ErrorList {
			var p problems
			if s.Spec.ClusterIP != old.Spec.ClusterIP && s.Spec.ClusterIP != "" && old.Spec.ClusterIP != "" {
				p.invalid(specPath.Child("clusterIPs").Index(0), []string{s.Spec.ClusterIP}, "may not change once set")
			}
			return p.list
		},
		fields: func(s service) fields.Set {
			return fields.Set{"spec.clusterIP": s.Spec.ClusterIP, "spec.type": string(s.Spec.Type)}
		},
		columns: []column[service]{
			col("Type", func(s service) string { return string(s.Spec.Type) }),
			col("Cluster-IP", func(s service) string { return orNone(s.Spec.ClusterIP) }),
			col("External-IP", func(s service) string { return orNone(s.Spec.ExternalIPs...) }),
			col("Port(s)", func(s service) string {
				var ports []string
				for _, port := range s.Spec.Ports {
					ports = append(ports, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
				}
				return orNone(ports...)
			}),
			ageColumn[service](),
			wide("Selector", func(s service) string { return labels.FormatLabels(s.Spec.Selector) }),
		},
		adjust: func(r *Resource) { r.Subresources = append(r.Subresources, "proxy") },
	}
}

func defaultService(s service) {
	setDefault(&s.Spec.Type, corev1.ServiceTypeClusterIP)
	setDefault(&s.Spec.SessionAffinity, corev1.ServiceAffinityNone)
	if s.Spec.Type != corev1.ServiceTypeExternalName {
		setDefault(&s.Spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	}
	if s.Spec.Type == corev1.ServiceTypeNodePort || s.Spec.Type == corev1.ServiceTypeLoadBalancer {
		setDefault(&s.Spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		setDefault(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("") {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
}

func validateService(s service) field.ErrorList {
	var p problems
	p.add(oneOf(specPath.Child("type"), s.Spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)...)
	p.add(metavalidation.ValidateLabels(s.Spec.Selector, specPath.Child("selector"))...)
	p.require(specPath.Child("ports"), len(s.Spec.Ports) > 0 || s.Spec.ClusterIP == corev1.ClusterIPNone || s.Spec.Type == corev1.ServiceTypeExternalName)
	names, numbers := sets.New[string](), sets.New[string]()
	for i, port := range s.Spec.Ports {
		at := specPath.Child("ports").Index(i)
		if port.Name != "" || len(s.Spec.Ports) > 1 {
			p.uniqueLabel(at.Child("name"), port.Name, names)
		}
		p.invalid(at.Child("port"), port.Port, validation.IsValidPortNum(int(port.Port))...)
		number := fmt.Sprintf("%d/%s", port.Port, port.Protocol)
		if numbers.Has(number) {
			p.add(field.Duplicate(at, number))
		}
		numbers.Insert(number)
	}
	return p.list
}
