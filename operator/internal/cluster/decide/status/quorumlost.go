package status

import (
	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/backups"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// tearingDown says whether a deletion has begun to stop the members.
func tearingDown(v *view.View) bool { return v.Deleting() && v.StatefulSet == nil }

// seemsRemoved says whether a member's removal was asked for, and its etcd has exited, as a removed one does at each
// start. The request alone is no evidence, since the operator may have been killed before it sent it.
func seemsRemoved(m *view.Member) bool {
	return m.View.State.Removing != "" && m.View.State.Removing == m.Assignment().ID && m.LastExit() != nil
}

// quorumLost returns the reason and message of the QuorumLost condition, or the zero value while there is a quorum.
func quorumLost(v *view.View) step.Note {
	s := v.State
	// A ready pod proves that there is a quorum, since its readiness probe needs one, even if the operator cannot reach
	// it.
	if s.Plan.Token == "" || s.Size == 0 || tearingDown(v) || v.RollingBack() || v.Quorate() || v.Members.Any((*view.Member).PodReady) {
		return step.Note{}
	}
	voters := v.Members.Where(func(m *view.Member) bool { return m.Votes() && !seemsRemoved(m) })
	lost := voters.Where((*view.Member).Lost)
	if s.Adopting && s.ClusterID == "" {
		// No member list has been seen yet, so every pod counts as a voter.
		voters = v.Members[:v.Replicas()]
		lost = v.Members.Where(func(m *view.Member) bool { return m.Report.State.Known() && m.Report.State != protocol.Data })
	}
	runRecover := "run `kubectl holdfast recover " + v.Names.Name + "`"
	noMajority := len(lost) > 0 && len(voters)-len(lost) < view.Majority(len(voters))
	switch {
	case noMajority && (len(lost) == len(voters) || s.Applied.Storage.Mode() == v1alpha1.StorageTemporary):
		if v.Cluster.Spec.Backup != nil && s.Applied.Storage.Mode() != v1alpha1.StorageTemporary && v.Cluster.Spec.Backup.ObjectStore != nil {
			return step.Notef(reason.DataLost, "The data is lost: the volumes of %s no longer hold it. Restore the volumes, or run `kubectl holdfast restore %s --skip-backup` with --to set to status.backup.latestRevision, or to a backup", lost, v.Names.Name)
		}
		again := "empty or with a snapshot in spec.restore"
		if b := backups.Newest(v); b != nil {
			again = "with spec.restore.backupName set to " + b.Name + ", the newest backup"
		}
		return step.Notef(reason.DataLost, "The data is lost: the volumes of %s no longer hold it. Restore the volumes, or delete the EtcdCluster and its members' claims, and create it again, %s", lost, again)
	case noMajority:
		return step.Notef(reason.DataLost, "The data of %s is lost, which leaves no majority. Restore those volumes, or %s to rebuild from what is left", lost, runRecover)
	case s.ClusterID == "":
		return step.Note{}
	}
	return step.Notef(reason.MembersDown, "No majority of the %d voters is in touch. Bring the members back or, if they are gone for good, %s%s", len(voters), runRecover, health.Obstacle(voters))
}
