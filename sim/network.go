package sim

import (
	"context"
	"net"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// DialContext connects over TCP to the address or the cluster DNS name of a pod or a Service, using the pod's or
// Service's own port number. CutLink and DelayLink do not affect it. An address outside the simulator is unreachable.
func (c *Cluster) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
	}
	return c.nodes.network.Dial(ctx, address)
}

// HideDNS keeps a pod's DNS names from resolving. Like every network fault it applies to a pod's name, so it may be
// injected before the pod exists, and it also applies to a pod that replaces it.
func (c *Cluster) HideDNS(namespace, pod string) (restore func()) {
	return c.nodes.network.HideDNS(types.NamespacedName{Namespace: namespace, Name: pod})
}

// StaleDNS freezes a pod's DNS records at its current IP address, so that a pod that replaces it cannot be reached by
// DNS name. If it has no address, its DNS names do not resolve.
func (c *Cluster) StaleDNS(namespace, pod string) (restore func()) {
	return c.nodes.network.StaleDNS(types.NamespacedName{Namespace: namespace, Name: pod})
}

// HoldStart simulates a slow start: until release is called, the etcd of package sim/etcd does not begin to listen in
// this pod.
func (c *Cluster) HoldStart(namespace, pod string) (release func()) {
	return c.nodes.network.HoldStart(types.NamespacedName{Namespace: namespace, Name: pod})
}

// CutLink stalls the connections between two pods of a namespace, and refuses
// new ones. An empty peer stands for every other pod.
func (c *Cluster) CutLink(namespace, pod, peer string) (heal func()) {
	return c.nodes.network.Cut(types.NamespacedName{Namespace: namespace, Name: pod}, types.NamespacedName{Namespace: namespace, Name: peer})
}

// DelayLink holds back the data between two pods by d, which is not divided by [Options.Speed], in each direction. An
// empty peer stands for every other pod.
func (c *Cluster) DelayLink(namespace, pod, peer string, d time.Duration) (heal func()) {
	return c.nodes.network.Delay(types.NamespacedName{Namespace: namespace, Name: pod}, types.NamespacedName{Namespace: namespace, Name: peer}, d)
}
