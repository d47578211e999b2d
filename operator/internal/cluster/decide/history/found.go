// Package history has the step that decides where a cluster's data comes from: it bootstraps an empty cluster, restores
// a snapshot, or adopts the data already on the volumes. A history is the data that descends from one bootstrap,
// restore or recovery, and is named by its cluster token.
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

// Establish bootstraps the cluster, or adopts the etcd data that its volumes already hold, and then lets etcd start on
// the volumes that hold that data.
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

// awaitExpected handles an EtcdCluster whose history annotation names data that no volume has reported yet. Such a
// cluster waits for the data, and is never bootstrapped empty.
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

// found bootstraps a new etcd cluster, empty or from a snapshot. It waits until every volume has been reported blank,
// since one that has not been reported may hold an earlier cluster's data.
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
