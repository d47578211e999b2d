package network

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/podport"
)

// maxAliases is the most ExternalName Services that one DNS lookup follows.
const maxAliases = 4

// resolve returns the IP addresses of host, using the DNS search list of the pod from. If from is nil, no namespace is
// searched. The caller holds the lock.
func (n *Network) resolve(from *Endpoint, host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	host, rooted := strings.CutSuffix(strings.ToLower(host), ".")
	if rooted {
		return n.lookup(host, maxAliases)
	}
	search := []string{".svc." + n.domain, "." + n.domain, ""}
	if from != nil {
		if host == Hostname(from.pod) {
			return []netip.Addr{from.addr}
		}
		search = append([]string{"." + from.pod.Namespace + ".svc." + n.domain}, search...)
	}
	for _, suffix := range search {
		if addrs := n.lookup(host+suffix, maxAliases); len(addrs) > 0 {
			return addrs
		}
	}
	return nil
}

// lookup resolves the DNS names SERVICE.NAMESPACE.svc.DOMAIN and HOSTNAME.SERVICE.NAMESPACE.svc.DOMAIN.
func (n *Network) lookup(fqdn string, aliases int) []netip.Addr {
	rest, ok := strings.CutSuffix(fqdn, ".svc."+n.domain)
	parts := strings.Split(rest, ".")
	if !ok || len(parts) < 2 || len(parts) > 3 {
		return nil
	}
	service := n.objects.Service(parts[len(parts)-1], parts[len(parts)-2])
	if service == nil {
		return nil
	}
	wholeService := len(parts) == 2
	if wholeService && service.Spec.Type == corev1.ServiceTypeExternalName && aliases > 0 {
		return n.lookup(strings.TrimSuffix(service.Spec.ExternalName, "."), aliases-1)
	}
	if ip, err := netip.ParseAddr(service.Spec.ClusterIP); err == nil && wholeService {
		return []netip.Addr{ip}
	}
	var addrs []netip.Addr
	for _, e := range n.published(service) {
		if (wholeService || labelIn(service, e) == parts[0]) && !n.has(hiddenName, key(e)) {
			addrs = append(addrs, n.addressInDNS(e))
		}
	}
	return addrs
}

// labelIn returns the label that a pod has in the DNS names of a Service: its host name, or else its address.
func labelIn(service *corev1.Service, e *Endpoint) string {
	if e.pod.Spec.Hostname != "" && e.pod.Spec.Subdomain == service.Name {
		return e.pod.Spec.Hostname
	}
	return strings.NewReplacer(".", "-", ":", "-").Replace(e.addr.String())
}

// lookupSRV resolves _PORT._PROTOCOL.SERVICE.NAMESPACE.svc.DOMAIN, and the Service's own name for all of its ports.
func (n *Network) lookupSRV(fqdn string) (records []dnsmessage.SRVResource) {
	rest, ok := strings.CutSuffix(strings.ToLower(fqdn), ".svc."+n.domain+".")
	parts := strings.Split(rest, ".")
	if !ok || len(parts) != 2 && len(parts) != 4 {
		return nil
	}
	service := n.objects.Service(parts[len(parts)-1], parts[len(parts)-2])
	if service == nil {
		return nil
	}
	add := func(prefix string, port int) {
		if target, err := dnsmessage.NewName(fmt.Sprintf("%s%s.%s.svc.%s.", prefix, service.Name, service.Namespace, n.domain)); err == nil {
			records = append(records, dnsmessage.SRVResource{Weight: 100, Port: uint16(port), Target: target})
		}
	}
	for _, p := range service.Spec.Ports {
		switch {
		case len(parts) == 4 && (parts[0] != "_"+p.Name || parts[1] != "_"+strings.ToLower(string(p.Protocol))):
		case service.Spec.ClusterIP != corev1.ClusterIPNone:
			add("", int(p.Port))
		default:
			for _, e := range n.published(service) {
				if port, ok := podport.Number(e.pod, p.TargetPort); ok && !n.has(hiddenName, key(e)) {
					add(labelIn(service, e)+".", port)
				}
			}
		}
	}
	return records
}

// lookupPTR returns the names that Services give to the pod whose address a reverse name stands for.
func (n *Network) lookupPTR(fqdn string) (names []dnsmessage.Name) {
	digits, ok := strings.CutSuffix(fqdn, ".in-addr.arpa.")
	parts := strings.Split(digits, ".")
	slices.Reverse(parts)
	addr, err := netip.ParseAddr(strings.Join(parts, "."))
	e := n.endpoints[addr]
	if !ok || err != nil || e == nil {
		return nil
	}
	for _, service := range n.objects.Services(e.pod.Namespace) {
		name, err := dnsmessage.NewName(fmt.Sprintf("%s.%s.%s.svc.%s.", labelIn(service, e), service.Name, service.Namespace, n.domain))
		if err == nil && slices.Contains(n.published(service), e) {
			names = append(names, name)
		}
	}
	return names
}

// Hostname returns the host name that a pod sees as its own.
func Hostname(pod *corev1.Pod) string {
	if pod.Spec.Hostname != "" {
		return pod.Spec.Hostname
	}
	return pod.Name
}
