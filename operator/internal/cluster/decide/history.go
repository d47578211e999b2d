package decide

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

func (d *decider) founded() bool { return d.plan.Token != "" || d.record.ClusterID != "" }

// expectedHistory is set on a cluster that was founded, and so on every copy of it, unless a restore was added to that.
func (d *decider) expectedHistory() string {
	if d.asksForRestore() {
		return ""
	}
	return d.Cluster.Annotations[v1alpha1.AnnotationHistory]
}

// establishHistory founds the cluster, or finds the history that its volumes already hold.
func (d *decider) establishHistory() {
	if d.record.Size == 0 || d.awaitsClaims() {
		return
	}
	pods := d.members[:d.replicas()]
	d.followCorrection()
	if d.plan.Token == "" {
		d.chooseToken(pods)
	}
	if !d.founded() {
		d.found(pods)
	} else if d.restoring() {
		d.restore()
	}
	d.seatData(pods)
}

// awaitsClaims keeps a StatefulSet from making blank claims under the names that a backup tool is about to restore.
func (d *decider) awaitsClaims() bool {
	expected := d.record.Adopting || !d.founded() && d.expectedHistory() != ""
	if d.StatefulSet != nil || !expected || d.record.Applied.Storage.Mode() != v1alpha1.StorageClaims {
		return false
	}
	needed := d.where(d.votes)
	if len(needed) == 0 {
		needed = d.members[:d.record.Size]
	}
	var missing []string
	for _, m := range needed {
		if m.claim == nil {
			missing = append(missing, d.names.Claim(m.ordinal))
		}
	}
	if len(needed) == 0 || len(needed)-len(missing) >= majority(len(needed)) {
		return false
	}
	d.held.offer(reasonDataMissing, "This cluster was founded before, and claims %s are missing: restore them.%s %s", strings.Join(missing, ", "), d.keptElsewhere(), startEmpty)
	return true
}

const startEmpty = "To start empty, delete the EtcdCluster and create it without the annotation " + v1alpha1.AnnotationHistory

// found needs every volume to be blank: one that has not answered may hold an earlier history.
func (d *decider) found(pods []*member) {
	blank := !slices.ContainsFunc(pods, func(m *member) bool {
		return m.report.State != protocol.Blank || d.outdated(m) || d.misplaced(m) || m.unguarded() || m.claim != nil && m.claim.DeletionTimestamp != nil
	})
	if expected := d.expectedHistory(); expected != "" {
		switch others := holders(pods); {
		case slices.ContainsFunc(pods, func(m *member) bool { return !m.report.State.Known() }):
		case len(others) > 0:
			d.held.offer(reasonDataMissing, "This manifest names the history %s, and the volumes hold %s, as after a recovery or a restore. To take that data up, run `kubectl annotate etcdclusters.etcd.holdfast.dev %s --overwrite %s=%s`",
				expected, describeHistories(others), d.names.Name, v1alpha1.AnnotationHistory, slices.Min(slices.Collect(maps.Keys(others))))
		default:
			d.held.offer(reasonDataMissing, "This cluster was founded before, and none of its volumes holds its history %s: restore them. %s", expected, startEmpty)
		}
		d.working.offer(reasonAdopting, "Looking for the data of history %s%s", expected, d.obstacle(pods))
		return
	}
	d.working.offer(reasonFounding, "Waiting for every member's volume%s", d.obstacle(pods))
	if !blank || d.awaitsCertificates() {
		return
	}
	if d.Cluster.Spec.Restore != nil {
		d.restore()
		return
	}
	founders := pods[:d.record.Size]
	seed, peers := []string{string(d.Cluster.UID)}, []string{}
	for _, m := range founders {
		seed, peers = append(seed, m.report.Volume), append(peers, m.name+"="+d.peerURL(m))
	}
	d.plan.Token = protocol.Digest(seed...)
	for _, m := range founders {
		d.plan.Assignments[m.name] = protocol.Assignment{
			Volume:        m.report.Volume,
			Authorization: &protocol.Authorization{Kind: protocol.Found, InitialCluster: strings.Join(peers, ","), Since: d.Now.UTC()},
		}
	}
}

// untouched says whether the cluster has never had data, so that any storage may take the place of its own.
func (d *decider) untouched() bool {
	return !d.founded() && d.expectedHistory() == "" && !d.any(func(m *member) bool {
		return m.probe.Running || m.report.State == protocol.Data || m.claim != nil && !unbound(m.claim)
	})
}

func unbound(claim *corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == "" }
