package membership

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Move removes from etcd the next member that has to move to a new volume. Vacate then deletes its pod and PVC, and
// Join adds it again.
func Move(v *view.View) (r step.Result) {
	wanted := v.Members[:v.State.Size]
	due := wanted.Where(func(m *view.Member) bool { return m.Peer != nil && m.DueToMove() })
	if len(due) == 0 {
		if m := wanted.First((*view.Member).OnOldStorage); m != nil {
			r.Blocked.Offer(reason.StorageChangeRefused, "A move is half done, and %s is still on the old storage: set storage.changePolicy to Replace", m.Name)
		}
		return r
	}
	m, why := pods.Next(due), reason.RollingOut
	if m.OnOldStorage() {
		why = reason.Moving
		// Move the lowest ordinal first, since the StatefulSet controller then recreates each pod itself. See
		// workload.KeepPodsAboveUnmoved.
		if m.Serving {
			m = due[0]
		}
	}
	r.Progress.Offer(why, "Replacing members one at a time; %s is next%s", m.Name, health.VotersObstacle(v))
	if v.Voters() >= 3 && v.OthersSteady(m) && v.SetIsCurrent() {
		remove(m, "it is to join again on a new volume", &r)
	}
	return r.AndStop()
}

// Vacate deletes the pod and the old PVC of a member that has been removed, while the others hold all the data.
func Vacate(v *view.View) (r step.Result) {
	m := v.Members[:v.Target()].First(func(m *view.Member) bool {
		pinsClaim := m.MountsOwnClaim() && m.ClaimTerminating() && m.Pod.Spec.NodeName != ""
		return m.Peer == nil && !m.NodeAway && (m.DueToMove() || pinsClaim)
	})
	if m == nil {
		return r
	}
	r.Progress.Offer(reason.Moving, "Giving %s a new volume%s", m.Name, health.VotersObstacle(v))
	if !v.OthersSteady(m) || !v.SetIsCurrent() {
		return r.AndStop()
	}
	var actions []action.Action
	if m.HasOldClaim() && v.MayReplace() && !m.ClaimTerminating() {
		actions = append(actions, action.Delete{Object: m.Claim})
	}
	if m.Present() && (len(actions) > 0 || m.Pod.Spec.NodeName != "") {
		actions = append(actions, action.Delete{Object: m.Pod, AnyVersion: true})
	}
	if len(actions) > 0 {
		r.Announce(step.Notef("VolumeReplaced", "Gave up the old volume of %s", m.Name), actions...)
	}
	return r.AndStop()
}
