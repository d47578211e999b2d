// Package history has the step that gives a cluster its one history: it founds a new one, restores one from a snapshot,
// or adopts the one that the volumes hold already.
package history

import (
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/backups"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/tls"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Establish founds the cluster, or finds the history that its volumes hold, and lets the volumes of that history run.
func Establish(v *view.View) (r step.Result) {
	if v.State.Size == 0 {
		return r
	}
	if r.Blocked.OfferNote(health.MissingClaims(v)); r.Blocked.IsSet() {
		return r
	}
	v = v.Edit(&r)
	members := v.Members[:v.Replicas()]
	followCorrection(v, &r)
	if v.State.Plan.Token == "" {
		adopt(v, members, &r)
	}
	switch {
	case !v.Founded() && v.ExpectedHistory() != "":
		awaitExpected(v, members, &r)
	case !v.Founded():
		found(v, members, &r)
	case backups.Restoring(v):
		backups.Restore(v, &r)
	}
	assignVolumes(v, members, &r)
	return r
}

// awaitExpected is for a manifest that names a history which no volume has reported. Such a cluster is never founded.
func awaitExpected(v *view.View, members view.Members, r *step.Result) {
	expected := v.ExpectedHistory()
	switch others := holders(members); {
	case members.Any(func(m *view.Member) bool { return !m.Report.State.Known() }):
	case len(others) > 0:
		r.Blocked.Offer(reason.DataMissing, "This manifest names the history %s, and the volumes hold %s, as after a recovery or a restore. To take that data up, run `kubectl annotate etcdclusters.etcd.holdfast.dev %s --overwrite %s=%s`",
			expected, others, v.Names.Name, v1alpha1.AnnotationHistory, others.tokens()[0])
	default:
		r.Blocked.Offer(reason.DataMissing, "This cluster was founded before, and none of its volumes holds its history %s: restore them. %s", expected, health.StartEmpty)
	}
	r.Progress.Offer(reason.Adopting, "Looking for the data of history %s%s", expected, health.Obstacle(members))
}

// found begins a new history, empty or from a snapshot. It waits until every volume has reported that it is blank, since
// one that has not answered may hold an earlier history.
func found(v *view.View, members view.Members, r *step.Result) {
	r.Progress.Offer(reason.Founding, "Waiting for every member's volume%s", health.Obstacle(members))
	unready := members.Any(func(m *view.Member) bool {
		return m.Report.State != protocol.Blank || m.Outdated() || m.OnOldStorage() || m.LacksFinalizer() || m.ClaimTerminating()
	})
	if unready || tls.AwaitsCertificates(v) {
		return
	}
	if v.Cluster.Spec.Restore != nil {
		backups.Restore(v, r)
		return
	}
	founders, plan := members[:v.State.Size], &v.State.Plan
	seed, peers := []string{string(v.Cluster.UID)}, []string{}
	for _, m := range founders {
		seed, peers = append(seed, m.Report.Volume), append(peers, m.Name+"="+m.PeerURL())
	}
	plan.Token = protocol.Digest(seed...)
	for _, m := range founders {
		plan.Assignments[m.Name] = protocol.Assignment{
			Volume:        m.Report.Volume,
			Authorization: &protocol.Authorization{Kind: protocol.Found, InitialCluster: strings.Join(peers, ","), Since: v.Now.UTC()},
		}
	}
}
