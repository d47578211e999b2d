package storage

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Some drivers grow only a volume that is detached. A StatefulSet brings a pod back faster than its volume detaches, and
// cannot leave out one pod in the middle. So for as long as a volume must stay detached, package workload deletes the
// StatefulSet, and the other pods run on without it.

// needsDetach says whether the member's PVC, which has waited this long to grow, will not grow while it is mounted.
func needsDetach(m *view.Member, waited time.Duration) bool {
	if observed.AwaitsNode(m.Claim) {
		// Some file systems grow only when they are mounted anew. The kubelet passes on what the driver says of that, if
		// it says anything.
		return observed.RefusedInUse(m.Claim) || waited > m.View.StallTimeout
	}
	return m.View.GrowsOnlyDetached(m.Claim)
}

// detach begins one attempt to grow the member's PVC with its pod stopped. It returns false if an earlier attempt ended
// more than a stall timeout ago and the PVC has still not grown.
func detach(m *view.Member, want resource.Quantity, r *step.Result) bool {
	v := m.View
	if last := v.State.Detach; last != nil {
		return !last.Ended || v.Now.Sub(last.Since) < v.StallTimeout
	}
	if !m.Present() || v.WantedSize() == 0 {
		return true
	}
	r.Progress.Override(reason.Resizing, "Claim %s grows only while it is detached, so %s is to be stopped%s", m.Claim.Name, m.Name, health.VotersObstacle(v))
	if !otherPodMissing(m) && pods.MayStop(m, r) {
		v.State.Detach = &state.Detach{Ordinal: m.Ordinal, Bytes: want.Value(), From: new(observed.Capacity(m.Claim)).Value(), Since: v.Now.UTC()}
	}
	return true
}

// endDetach lets the stopped pod come back when its volume has grown, when time is up, or when another pod needs the
// StatefulSet. next is the member whose PVC is to grow now, if any.
func endDetach(v *view.View, next *view.Member, want resource.Quantity) {
	s, last := v.State, v.State.Detach
	switch {
	case last == nil:
	case next == nil || v.WantedSize() == 0 || next.Ordinal != last.Ordinal || want.Value() != last.Bytes:
		s.Detach = nil
	case last.Ended && new(observed.Capacity(next.Claim)).Value() != last.From:
		// This attempt completed an earlier, smaller resize request. Clear it, so that another attempt can reach the
		// current size.
		s.Detach = nil
	case last.Ended:
	case otherPodMissing(next) || next.Present() && !next.Idle() && !v.OthersSteady(next):
		s.Detach = nil
	case next.Pod == nil && observed.AwaitsNode(next.Claim), v.Now.Sub(last.Since) > slowResizer*v.StallTimeout:
		last.Ended, last.Since = true, v.Now.UTC()
	case !observed.ResizerAnswered(next.Claim) && v.Now.Sub(last.Since) > 3*v.StallTimeout:
		// Give up if no CSI resizer has responded in three stall timeouts. By default that outlasts a resizer's own
		// back-off, which can be five minutes.
		last.Ended, last.Since = true, v.Now.UTC()
	}
}

func otherPodMissing(m *view.Member) bool {
	return m.View.Members.Any(func(other *view.Member) bool { return other != m && other.Assigned() && !other.Present() })
}
