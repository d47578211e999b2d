package network

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

type faultKind int

const (
	hiddenName faultKind = iota
	staleName
	blockedStart
	cutLink
	delayedLink
)

// fault is one injected network fault. It applies to pods by name, so it may be injected before a pod exists, and
// outlast it.
type fault struct {
	kind faultKind
	// pod and peer are the ends of a link. An empty peer stands for every other pod.
	pod, peer types.NamespacedName
	delay     time.Duration
	// addr is the old IP address that the pod's DNS records keep under StaleDNS.
	addr netip.Addr
}

// HideDNS keeps a pod's address out of DNS responses.
func (n *Network) HideDNS(pod types.NamespacedName) (restore func()) {
	return n.inject(&fault{kind: hiddenName, pod: pod})
}

// StaleDNS freezes a pod's DNS records at its current IP address. If it has no address, its DNS names do not resolve.
func (n *Network) StaleDNS(pod types.NamespacedName) (restore func()) {
	f := &fault{kind: hiddenName, pod: pod}
	n.mu.Lock()
	for addr, e := range n.endpoints {
		if key(e) == pod {
			f.kind, f.addr = staleName, addr
		}
	}
	n.mu.Unlock()
	return n.inject(f)
}

// addressInDNS returns the address that DNS gives for a pod, which is an old one under StaleDNS. The caller holds the
// lock.
func (n *Network) addressInDNS(e *Endpoint) netip.Addr {
	for f := range n.faults {
		if f.kind == staleName && f.pod == key(e) {
			return f.addr
		}
	}
	return e.addr
}

// HoldStart delays the start of a program in the pod until release is called. It blocks the program's dial of
// containerenv.StartingHost, which etcd makes before it listens.
func (n *Network) HoldStart(pod types.NamespacedName) (release func()) {
	return n.inject(&fault{kind: blockedStart, pod: pod})
}

// Cut stalls the connections between two pods and refuses new ones. An empty
// peer stands for every other pod.
func (n *Network) Cut(pod, peer types.NamespacedName) (heal func()) {
	return n.inject(&fault{kind: cutLink, pod: pod, peer: peer})
}

// Delay holds back the data between two pods by d in each direction.
func (n *Network) Delay(pod, peer types.NamespacedName, d time.Duration) (heal func()) {
	return n.inject(&fault{kind: delayedLink, pod: pod, peer: peer, delay: d})
}

func (n *Network) inject(f *fault) func() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faults[f] = struct{}{}
	return sync.OnceFunc(func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.faults, f)
		close(n.healed)
		n.healed = make(chan struct{})
	})
}

// has reports whether a fault of the kind applies to a pod. The caller holds the lock.
func (n *Network) has(kind faultKind, pod types.NamespacedName) bool {
	for f := range n.faults {
		if f.kind == kind && f.pod == pod {
			return true
		}
	}
	return false
}

type linkState struct {
	cut   bool
	delay time.Duration
}

// link returns the faults between two pods. Either is nil for an end that is not a pod, and no fault applies to such
// an end. The caller holds the lock.
func (n *Network) link(from, to *Endpoint) (state linkState) {
	if from == nil || to == nil || from == to {
		return state
	}
	a, b := key(from), key(to)
	for f := range n.faults {
		anyPeer := f.peer.Name == ""
		if f.pod == a && (anyPeer || f.peer == b) || f.pod == b && (anyPeer || f.peer == a) {
			state.cut = state.cut || f.kind == cutLink
			state.delay += f.delay
		}
	}
	return state
}

// await waits until blocked, which it calls with the lock held, returns false. It returns false if ctx ends first, and
// true otherwise.
func (n *Network) await(ctx context.Context, blocked func() bool) bool {
	for {
		n.mu.Lock()
		wait, healed := blocked(), n.healed
		n.mu.Unlock()
		if !wait {
			return true
		}
		select {
		case <-healed:
		case <-ctx.Done():
			return false
		}
	}
}
