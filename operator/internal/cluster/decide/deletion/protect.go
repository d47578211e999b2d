package deletion

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/membership"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/reclaim"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// protects reports the volumes that block a deletion under the policy Protect. It returns true while a member's PVC is
// still bound and not deleted, so that the members must go on serving.
func protects(v *view.View, volumes []reclaim.Volume, r *step.Result) bool {
	why := reclaim.Explain(volumes)
	bound := v.Members.First(func(m *view.Member) bool {
		return m.Claim != nil && !m.ClaimTerminating() && !observed.Unbound(m.Claim)
	})
	if bound != nil && why == "" {
		why = "claim " + bound.Claim.Name + " has lost its volume: delete the claim"
	}
	var atRisk []string
	for _, m := range v.Members.Where((*view.Member).VolumeAtRisk) {
		atRisk = append(atRisk, m.Claim.Name)
	}
	if why != "" && len(atRisk) > 0 {
		why += ". Claims " + strings.Join(atRisk, ", ") + " hold the live data, have been deleted, and go when their pods stop"
	}
	if why != "" && !v.NamespaceTerminating {
		r.DeletionBlocked.Offer(reason.VolumesHoldData, "%s. To keep the data, run `kubectl holdfast undelete %s`, or set storage.deletionPolicy to Retain", why, v.Names.Name)
	}
	return bound != nil
}

// protect keeps etcd serving while the deletion is blocked. It abandons any offline resize for which the StatefulSet
// was deleted, and lets the later steps maintain the members if they can.
func protect(v *view.View, r step.Result) step.Result {
	orphans := v.Members.Any(func(m *view.Member) bool { return m.Present() && len(m.Pod.OwnerReferences) == 0 })
	if v.StatefulSet == nil && v.State.Plan.Token != "" && (orphans || v.Detaching()) {
		r.Do(action.Create{Object: v.WantedSet()})
	}
	if !v.Loaded || v.NamespaceTerminating || !hasStandingSet(v) || v.State.ClusterID == "" || v.Migration.Active() {
		return r.AndStop()
	}
	v.Edit(&r).State.Detach = nil
	return r
}

// RestartIdle restarts outdated pods in which etcd is not running, while the cluster's deletion is blocked. It restarts
// nothing if any member's PVC is terminating, since that volume would be lost with its pod.
func RestartIdle(v *view.View) step.Result {
	if v.Members.Any((*view.Member).VolumeAtRisk) {
		return step.Result{}
	}
	return membership.RestartIdle(v)
}
