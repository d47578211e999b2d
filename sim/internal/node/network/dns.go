package network

import (
	"encoding/binary"
	"io"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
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
	service, err := n.services.Services(parts[len(parts)-1]).Get(parts[len(parts)-2])
	if err != nil {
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
		named := e.pod.Spec.Hostname == parts[0] && e.pod.Spec.Subdomain == service.Name
		if (wholeService || named) && !n.has(hiddenName, key(e)) {
			addrs = append(addrs, n.addressInDNS(e))
		}
	}
	return addrs
}

// Hostname returns the host name that a pod sees as its own.
func Hostname(pod *corev1.Pod) string {
	if pod.Spec.Hostname != "" {
		return pod.Spec.Hostname
	}
	return pod.Name
}

// serveDNS responds to a container's DNS queries until it closes the connection.
func (n *Network) serveDNS(from *Endpoint, conn io.ReadWriter) {
	for {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		packet := make([]byte, size)
		var query dnsmessage.Message
		if _, err := io.ReadFull(conn, packet); err != nil || query.Unpack(packet) != nil || len(query.Questions) != 1 {
			return
		}
		reply := n.answer(from, query)
		packet, err := reply.Pack()
		if err != nil {
			return
		}
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...)); err != nil {
			return
		}
	}
}

func (n *Network) answer(from *Endpoint, query dnsmessage.Message) dnsmessage.Message {
	q := query.Questions[0]
	// A container's resolver uses the host's DNS search list, so the pod's search list has to be applied here.
	n.mu.Lock()
	addrs := n.resolve(from, strings.TrimSuffix(q.Name.String(), "."))
	n.mu.Unlock()
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	if len(addrs) == 0 {
		reply.RCode = dnsmessage.RCodeNameError
	}
	header := dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: 1}
	for _, addr := range addrs {
		switch {
		case q.Type == dnsmessage.TypeA && addr.Is4():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}})
		case q.Type == dnsmessage.TypeAAAA && addr.Is6():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}})
		}
	}
	return reply
}
