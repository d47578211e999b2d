package testbed

import (
	"context"
	"errors"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/sim"
)

// overlap bounds the time for which two leaders are at work. client-go lets a leader go on for 10 s after it has last
// renewed its Lease.
const overlap = 3 * time.Second

// StallAt freezes the operator with a write on its way, as a long pause of its process or node would. Its lock
// expires, and a second pod takes over.
func (b *Bed) StallAt(m Moment) (fired func() bool) {
	return b.arm(&trigger{Moment: m, before: func(c sim.Change) {
		wake := make(chan struct{})
		err := b.signal(c.Pod, syscall.SIGSTOP)
		b.mark("The operator stalls with "+m.String()+" on its way, and a second one takes over", func() {
			b.faults.stalledPod, b.faults.wake, b.podReady = c.Pod, wake, false
		})
		// With no labels the pod leaves its Services, and its ReplicaSet makes another.
		unlabel := client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"labels":null}}`))
		b.fail("stalling the operator", errors.Join(err, b.removeLocks(), b.Client.Patch(b.ctx, b.podNamed(c.Pod), unlabel)))
		select {
		case <-wake:
		case <-b.ctx.Done():
		}
	}})
}

func (b *Bed) podNamed(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: b.Target.Operator.Namespace, Name: name}}
}

// Wake lets the stalled operator's write arrive, and the operator go on for a moment in the belief that it leads. It
// returns false if none has stalled.
func (b *Bed) Wake(ctx context.Context) (bool, error) {
	unlock := b.lock()
	pod, wake := b.faults.stalledPod, b.faults.wake
	b.faults.wake = nil
	unlock()
	if wake == nil {
		return false, nil
	}
	b.mark("The stalled operator wakes, and its write arrives", func() { b.tracker.Spare = true })
	close(wake)
	_ = b.signal(pod, syscall.SIGCONT) // Its liveness probe may have had it killed meanwhile.
	Await(ctx, overlap, b.Paused)
	// Its token ends with its pod, so it can neither write nor give up a lock that is no longer its own.
	err := b.Client.Delete(ctx, b.podNamed(pod), client.GracePeriodSeconds(0))
	_ = b.signal(pod, syscall.SIGKILL)
	b.mark("The old leader exits", nil)
	return true, err
}
