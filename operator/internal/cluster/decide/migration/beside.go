package migration

import (
	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// retireLegacyMembers deletes the pods of the older operator's members that a scale-down has removed. Their PVCs stay.
func retireLegacyMembers(v *view.View, r *step.Result) {
	r.Progress.Offer(reason.Migrating, "Retiring the old members, one at a time%s", health.VotersObstacle(v))
	if !v.HasMemberList() {
		return
	}
	old := v.Members.Where((*view.Member).IsLegacy)
	for _, m := range old {
		if m.Peer == nil && m.Present() {
			r.Announce(step.Notef("MemberRetired", "Deleted the pod of old member %s", m.Name), action.Delete{Object: m.Pod, AnyVersion: true})
		}
	}
	if !old.Any(func(m *view.Member) bool { return m.Peer != nil || m.Present() }) {
		conclude(v, legacy.Finished, r)
	}
}

// withdraw waits until a scale-down has removed all of this operator's members, and then deletes their PVCs. Those hold
// only what the older operator's members have too.
func withdraw(v *view.View, r *step.Result) {
	r.Progress.Offer(reason.Reverting, "Removing Holdfast's members, so that the old ones are alone again%s", health.VotersObstacle(v))
	if !v.OthersSteady(nil) || !v.SetIsCurrent() || v.Members.Any(func(m *view.Member) bool { return !m.IsLegacy() && (m.Peer != nil || m.Pod != nil) }) {
		return
	}
	withClaims := v.Members.Where(func(m *view.Member) bool { return m.Claim != nil })
	if len(withClaims) == 0 || !v.Migration.In(legacy.Reverting) && v.Policies().DeletionPolicy != v1alpha1.DeletionDelete {
		conclude(v, legacy.Reverted, r)
		return
	}
	for _, m := range withClaims {
		if !m.ClaimTerminating() {
			r.Announce(step.Notef("ClaimDeleted", "Deleted claim %s, which no member uses", m.Claim.Name), action.Delete{Object: m.Claim})
		}
	}
}
