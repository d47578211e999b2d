package kinds

import corev1 "k8s.io/api/core/v1"

// HasNodePorts reports whether a Service is of a type that has node ports.
func HasNodePorts(s *corev1.Service) bool {
	return s.Spec.Type == corev1.ServiceTypeNodePort || s.Spec.Type == corev1.ServiceTypeLoadBalancer
}

// ExternallyAccessible reports whether a Service can be reached from outside the cluster.
func ExternallyAccessible(s *corev1.Service) bool {
	return HasNodePorts(s) || s.Spec.Type == corev1.ServiceTypeClusterIP && len(s.Spec.ExternalIPs) > 0
}

// NeedsHealthCheck reports whether a Service has a healthCheckNodePort.
func NeedsHealthCheck(s *corev1.Service) bool {
	return s.Spec.Type == corev1.ServiceTypeLoadBalancer && s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// RootCAConfigMap is the ConfigMap that holds the API server's authority in every namespace.
const RootCAConfigMap = "kube-root-ca.crt"
