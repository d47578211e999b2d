package admission

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

const (
	firstNodePort, lastNodePort = 30000, 32767
	// reservedAddresses is how many addresses at the start of the Service range are never chosen, since the cluster's
	// own Services have fixed ones there.
	reservedAddresses = 16
)

// allocator hands out cluster IPs and node ports in rotation, so that two Services that are being created at once, and
// are not in the store yet, still get different ones.
type allocator struct {
	mu      sync.Mutex
	address netip.Addr
	port    int32
}

func (a *allocator) nextAddress(within netip.Prefix, taken sets.Set[string]) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range len(taken) + 1 {
		if a.address = a.address.Next(); !within.Contains(a.address) {
			a.address = within.Addr()
			for range reservedAddresses {
				a.address = a.address.Next()
			}
		}
		if !taken.Has(a.address.String()) {
			return a.address.String(), nil
		}
	}
	return "", errors.New("failed to allocate a serviceIP: range is full")
}

func (a *allocator) nextPort(taken sets.Set[int32]) (int32, error) {
	const count = lastNodePort - firstNodePort + 1
	a.mu.Lock()
	defer a.mu.Unlock()
	// Ports that users pick themselves are mostly low ones, so the rotation begins well above those.
	check.Default(&a.port, count/2+rand.Int32N(count/4))
	for range count {
		if a.port++; !taken.Has(firstNodePort + a.port%count) {
			return firstNodePort + a.port%count, nil
		}
	}
	return 0, errors.New("failed to allocate a nodePort: range is full")
}

// allocateService gives a Service its cluster IP and node ports, and keeps them when an update leaves them out.
func (c *Chain) allocateService(_ context.Context, req *Request) error {
	service, ok := req.Object.(*corev1.Service)
	if !ok || req.Subresource != "" {
		return nil
	}
	old, ok := req.Old.(*corev1.Service)
	if ok {
		carryOver(service, old)
	} else {
		old = &corev1.Service{}
	}
	others := slices.DeleteFunc(store.All[*corev1.Service](c.store, corev1.Resource("services"), ""), func(s *corev1.Service) bool {
		return store.KeyOf(s) == store.KeyOf(service)
	})
	err := c.allocateAddress(&service.Spec, old, others)
	if err == nil {
		err = c.allocatePorts(service, others)
	}
	if invalid, ok := errors.AsType[*field.Error](err); ok {
		return apierrors.NewInvalid(service.GroupVersionKind().GroupKind(), service.Name, field.ErrorList{invalid})
	}
	return err
}

// carryOver fills in what was allocated to a Service before, and clears what its new type has no use for, unless the
// update itself has changed that.
func carryOver(service, old *corev1.Service) {
	spec, was := &service.Spec, &old.Spec
	if spec.Type != corev1.ServiceTypeExternalName {
		if check.Default(&spec.ClusterIP, was.ClusterIP); spec.ClusterIP != was.ClusterIP && slices.Equal(spec.ClusterIPs, was.ClusterIPs) {
			spec.ClusterIPs = nil
		}
		check.Default(&spec.IPFamilyPolicy, was.IPFamilyPolicy)
	} else if spec.ClusterIP == was.ClusterIP || spec.ClusterIP == "" {
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = "", nil, nil, nil
	}
	for i := range spec.Ports {
		for _, before := range was.Ports {
			moved := slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == before.NodePort })
			if port := &spec.Ports[i]; !kinds.HasNodePorts(service) && port.NodePort == before.NodePort {
				port.NodePort = 0
			} else if kinds.HasNodePorts(service) && ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) && port.Name == before.Name && !moved {
				check.Default(&port.NodePort, before.NodePort)
			}
		}
	}
	if kinds.NeedsHealthCheck(service) {
		check.Default(&spec.HealthCheckNodePort, was.HealthCheckNodePort)
	} else if spec.HealthCheckNodePort == was.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if !kinds.ExternallyAccessible(service) && spec.ExternalTrafficPolicy == was.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
	if spec.Type != corev1.ServiceTypeLoadBalancer && ptr.Equal(spec.AllocateLoadBalancerNodePorts, was.AllocateLoadBalancerNodePorts) {
		spec.AllocateLoadBalancerNodePorts = nil
	}
	if spec.Type != corev1.ServiceTypeLoadBalancer && ptr.Equal(spec.LoadBalancerClass, was.LoadBalancerClass) {
		spec.LoadBalancerClass = nil
	}
}

func (c *Chain) allocateAddress(spec *corev1.ServiceSpec, old *corev1.Service, others []*corev1.Service) (err error) {
	if spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	if err := c.chooseFamilies(spec); err != nil {
		return err
	}
	taken := sets.New[string]()
	for _, other := range others {
		taken.Insert(other.Spec.ClusterIP)
	}
	path := field.NewPath("spec", "clusterIPs")
	switch address, malformed := netip.ParseAddr(spec.ClusterIP); {
	case len(spec.ClusterIPs) > 0 && spec.ClusterIPs[0] != spec.ClusterIP:
		return field.Invalid(path, spec.ClusterIPs, "must begin with `clusterIP`")
	case spec.ClusterIP == "":
		spec.ClusterIP, err = c.services.nextAddress(c.config.ServiceRange, taken)
	case spec.ClusterIP == corev1.ClusterIPNone:
	case malformed != nil:
		return field.Invalid(path.Index(0), spec.ClusterIP, "must be a valid IP address")
	case old.Spec.ClusterIP == "" && (!c.config.ServiceRange.Contains(address) || taken.Has(spec.ClusterIP)):
		return field.Invalid(path, []string{spec.ClusterIP}, "must be a free address in "+c.config.ServiceRange.String())
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
	return err
}

// chooseFamilies gives a Service the cluster's one address family. A headless Service with no selector gets both, since
// its endpoints may be anywhere.
func (c *Chain) chooseFamilies(spec *corev1.ServiceSpec) error {
	own, other := corev1.IPv4Protocol, corev1.IPv6Protocol
	if c.config.ServiceRange.Addr().Is6() {
		own, other = other, own
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{own}
	}
	if spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0 {
		if check.Default(&spec.IPFamilyPolicy, new(corev1.IPFamilyPolicyRequireDualStack)); *spec.IPFamilyPolicy != corev1.IPFamilyPolicySingleStack && len(spec.IPFamilies) == 1 {
			spec.IPFamilies = append(spec.IPFamilies, map[corev1.IPFamily]corev1.IPFamily{own: other, other: own}[spec.IPFamilies[0]])
		}
		return nil
	}
	check.Default(&spec.IPFamilyPolicy, new(corev1.IPFamilyPolicySingleStack))
	if *spec.IPFamilyPolicy == corev1.IPFamilyPolicyRequireDualStack {
		return field.Invalid(field.NewPath("spec", "ipFamilyPolicy"), *spec.IPFamilyPolicy, "this cluster is not configured for dual-stack services")
	}
	for i, family := range spec.IPFamilies {
		if family != own || i > 0 {
			return field.Invalid(field.NewPath("spec", "ipFamilies").Index(i), family, "not configured on this cluster")
		}
	}
	return nil
}

func (c *Chain) allocatePorts(service *corev1.Service, others []*corev1.Service) error {
	taken, own := sets.New[int32](), sets.New[int32]()
	for _, other := range others {
		taken.Insert(other.Spec.HealthCheckNodePort)
		for _, port := range other.Spec.Ports {
			taken.Insert(port.NodePort)
		}
	}
	for _, port := range service.Spec.Ports {
		own.Insert(port.NodePort)
	}
	allocate := func(path *field.Path, port *int32, wanted bool) (err error) {
		switch {
		case *port == 0 && wanted:
			*port, err = c.services.nextPort(taken.Union(own))
		case *port == 0:
		case *port < firstNodePort || *port > lastNodePort:
			return field.Invalid(path, *port, fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d", firstNodePort, lastNodePort))
		case taken.Has(*port):
			return field.Invalid(path, *port, "provided port is already allocated")
		}
		return err
	}
	spec := &service.Spec
	for i := 0; i < len(spec.Ports) && kinds.HasNodePorts(service); i++ {
		if err := allocate(field.NewPath("spec", "ports").Index(i).Child("nodePort"), &spec.Ports[i].NodePort, ptr.Deref(spec.AllocateLoadBalancerNodePorts, true)); err != nil {
			return err
		}
	}
	if kinds.NeedsHealthCheck(service) {
		return allocate(field.NewPath("spec", "healthCheckNodePort"), &spec.HealthCheckNodePort, true)
	}
	return nil
}
