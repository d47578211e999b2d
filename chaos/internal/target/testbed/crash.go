package testbed

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/sim"
)

// CrashAfter kills the operator once a write has been stored, before it learns of that.
func (b *Bed) CrashAfter(m Moment) (fired func() bool) {
	return b.arm(&trigger{Moment: m, after: func(c sim.Change) bool {
		b.crash(c.Pod, "The operator crashes")
		return true
	}})
}

// LoseResponse stores a write, and tells the operator that it has timed out.
func (b *Bed) LoseResponse(m Moment) (fired func() bool) {
	return b.arm(&trigger{Moment: m, after: func(sim.Change) bool {
		b.mark("The operator is told that this write has timed out", nil)
		return true
	}})
}

// Crash kills the operator now.
func (b *Bed) Crash() { b.crash(b.presentPod(), "The operator crashes") }

func (b *Bed) presentPod() string {
	defer b.lock()()
	return b.pod
}

// crash kills the operator's container, which the kubelet starts again.
func (b *Bed) crash(pod, text string) {
	// Its locks go while it is stopped and cannot renew them, and before the next process asks for them.
	err := b.signal(pod, syscall.SIGSTOP)
	b.mark(text, func() { b.restarted = time.Now() })
	b.fail("crashing the operator", errors.Join(err, b.removeLocks(), b.signal(pod, syscall.SIGKILL)))
}

func (b *Bed) signal(pod string, sig syscall.Signal) error {
	return b.Cluster.SignalContainer(b.Target.Operator.Namespace, pod, b.Target.Operator.Container, sig)
}

// removeLocks deletes the operator's locks, so that the next leader need not wait for them to expire.
func (b *Bed) removeLocks() (err error) {
	unlock := b.lock()
	locks := slices.Collect(maps.Values(b.locks))
	unlock()
	for _, lock := range locks {
		err = errors.Join(err, client.IgnoreNotFound(b.Client.Delete(b.ctx, lock.DeepCopyObject().(client.Object))))
	}
	return err
}
