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
	heldStart
	cutLink
	delayedLink
)

// fault names pods and not endpoints, so it may come before a pod and outlast it.
type fault struct {
	kind      faultKind
	pod, peer types.NamespacedName // an empty peer is every other pod
	delay     time.Duration
	addr      netip.Addr // what a stale name resolves to
}

// HideDNS keeps a pod's address out of DNS answers.
func (n *Network) HideDNS(pod types.NamespacedName) (restore func()) {
	return n.inject(&fault{kind: hiddenName, pod: pod})
}

// StaleDNS keeps a pod's names at the address that it has now. If it has none, they do not resolve.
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

// addressInDNS is called with the lock held.
func (n *Network) addressInDNS(e *Endpoint) netip.Addr {
	for f := range n.faults {
		if f.kind == staleName && f.pod == key(e) {
			return f.addr
		}
	}
	return e.addr
}

// HoldStart blocks a program of the pod when it says that it is starting.
func (n *Network) HoldStart(pod types.NamespacedName) (release func()) {
	return n.inject(&fault{kind: heldStart, pod: pod})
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

// has is called with the lock held.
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

// link is called with the lock held. No fault touches a client outside the pods.
func (n *Network) link(from, to *Endpoint) (state linkState) {
	if from == nil || from == to {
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

// await blocks for as long as blocked, which runs under the lock, reports a
// fault. It returns false if ctx ends first.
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
