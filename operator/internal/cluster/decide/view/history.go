package view

import (
	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
)

// A history is one line of etcd's data, from a founding, a restore or a recovery onward. The plan's token names it.

// Founded says whether the cluster has a history.
func (v *View) Founded() bool { return v.State.Plan.Token != "" || v.State.ClusterID != "" }

// ExpectedHistory returns the history that the EtcdCluster's annotation names. A copy of a founded cluster's manifest has
// that annotation, and so looks for its data and never founds. A restore that was added to the copy takes precedence.
func (v *View) ExpectedHistory() string {
	if v.AsksForRestore() {
		return ""
	}
	return v.Cluster.Annotations[v1alpha1.AnnotationHistory]
}

// RestoreID returns a digest of spec.restore, or "" if the spec has none.
func (v *View) RestoreID() string {
	if spec := v.Cluster.Spec.Restore; spec != nil {
		return protocol.Digest(spec.BackupName, spec.ClaimName, spec.Path)
	}
	return ""
}

// AsksForRestore says whether spec.restore is yet to be done, by this cluster and by any that it is a copy of.
func (v *View) AsksForRestore() bool {
	return v.Cluster.Spec.Restore != nil && !v.Founded() && v.Cluster.Annotations[v1alpha1.AnnotationRestored] != v.RestoreID()
}

// NeverHadData says whether the cluster has never stored anything, so that any storage may take the place of its own.
func (v *View) NeverHadData() bool {
	return !v.Founded() && v.ExpectedHistory() == "" && !v.Members.Any(func(m *Member) bool {
		return m.Probe.Running || m.Report.State == protocol.Data || m.Claim != nil && !observed.Unbound(m.Claim)
	})
}

// NeverServed says whether the cluster is new, or is taking up data and has found no quorum yet. It has no clients then.
func (v *View) NeverServed() bool {
	return v.State.ClusterID == "" && !v.Quorate() && (v.State.Adopting || !v.Founded())
}

// Recovering says whether the plan has authorized a member to rebuild the cluster from its own volume.
func (v *View) Recovering() bool {
	for _, a := range v.State.Plan.Assignments {
		if a.Authorization != nil && a.Authorization.Kind == protocol.Recover {
			return true
		}
	}
	return false
}
