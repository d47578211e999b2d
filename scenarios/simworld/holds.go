package simworld

import (
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// HoldVolumeDeletion blocks the operator's deletions of PersistentVolumes in the API server, after the operator has
// decided on them.
func (w *World) HoldVolumeDeletion() world.Hold {
	return w.hold(operatorUser, func(a clienttesting.Action) bool { return a.Matches("delete", "persistentvolumes") })
}

// HoldBinder blocks the PersistentVolume controller after a number of its updates to the claim, or to a volume that
// names the claim.
func (w *World) HoldBinder(claim string, writes int) world.Hold {
	var seen atomic.Int64
	return w.hold(sim.PersistentVolumes.User(), func(a clienttesting.Action) bool {
		update, ok := a.(clienttesting.UpdateAction)
		if !ok {
			return false
		}
		var concerned bool
		switch o := update.GetObject().(type) {
		case *corev1.PersistentVolume:
			concerned = o.Spec.ClaimRef != nil && o.Spec.ClaimRef.Name == claim
		case *corev1.PersistentVolumeClaim:
			concerned = o.Name == claim
		}
		return concerned && seen.Add(1) > int64(writes)
	})
}

// hold blocks each matching API request of the given user, until the result's Release is called.
func (w *World) hold(user string, matches func(clienttesting.Action) bool) world.Hold {
	var reached atomic.Bool
	released := make(chan struct{})
	remove := w.cluster.PrependUserReactor(user, "*", "*", func(a clienttesting.Action) (bool, runtime.Object, error) {
		if matches(a) {
			reached.Store(true)
			<-released
		}
		return false, nil, nil
	})
	return world.Hold{Reached: reached.Load, Release: sync.OnceFunc(func() {
		remove()
		close(released)
	})}
}
