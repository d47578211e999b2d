package podenv

import (
	"fmt"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// serviceVariables returns the variables that say where Services are: the API server's, and unless the pod has
// switched them off, those of its own namespace.
func (r Resolver) serviceVariables(pod *corev1.Pod) map[string]string {
	services := slices.DeleteFunc(r.Services(metav1.NamespaceDefault), func(s *corev1.Service) bool { return s.Name != "kubernetes" })
	if ptr.Deref(pod.Spec.EnableServiceLinks, true) {
		services = append(services, r.Services(pod.Namespace)...)
	}
	upper := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
	env := map[string]string{}
	for _, s := range services {
		prefix, ip := upper(s.Name), s.Spec.ClusterIP
		if ip == "" || ip == corev1.ClusterIPNone {
			continue
		}
		env[prefix+"_SERVICE_HOST"] = ip
		// The first port comes last, since the variables with no port in their name are its.
		for _, p := range slices.Backward(s.Spec.Ports) {
			port, protocol := fmt.Sprint(p.Port), strings.ToLower(string(p.Protocol))
			address, link := protocol+"://"+net.JoinHostPort(ip, port), fmt.Sprintf("%s_PORT_%s_%s", prefix, port, p.Protocol)
			env[prefix+"_SERVICE_PORT"], env[prefix+"_PORT"] = port, address
			env[link], env[link+"_PROTO"], env[link+"_PORT"], env[link+"_ADDR"] = address, protocol, port, ip
			if p.Name != "" {
				env[prefix+"_SERVICE_PORT_"+upper(p.Name)] = port
			}
		}
	}
	return env
}
