package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
)

// nextQuota is the one that a member's agent would start it with now.
func (d *decider) nextQuota(m *member) int64 {
	if m.probe.Usage == nil {
		return d.plan.QuotaBytes
	}
	return min(d.plan.QuotaBytes, quota.Divide(d.plan.VolumeBytes, m.probe.Usage.SetAside).Quota)
}

// copyFits says whether the volume has room for what a defragmentation writes. Older agents do not tell.
func (m *member) copyFits() bool {
	inUse := m.probe.Status.BytesInUse
	return m.probe.Usage == nil || m.probe.Usage.Free >= inUse+inUse/10
}

// cramped ends a message about a full member with what else takes its room.
func (m *member) cramped() string {
	switch u := m.probe.Usage; {
	case u != nil && u.SetAside > 0:
		return fmt.Sprintf(". The folder set-aside/ takes %s of its volume: see what you can erase with `kubectl exec %s -c etcd -- /holdfast/bin/holdfast-agent set-aside`",
			snapshot.Bytes(u.SetAside), m.name)
	case !m.copyFits():
		return fmt.Sprintf(". Its volume has only %s free, which is too little for the copy that a defragmentation writes", snapshot.Bytes(u.Free))
	}
	return ""
}

// usageStatus keeps what status has, unless that is far off.
func (d *decider) usageStatus(m *member) *v1alpha1.UsageStatus {
	var old *v1alpha1.UsageStatus
	members := d.Cluster.Status.Members
	if i := slices.IndexFunc(members, func(s v1alpha1.MemberStatus) bool { return s.Name == m.name && s.ID == d.plan.Assignments[m.name].ID }); i >= 0 {
		old = members[i].Usage
	}
	u := m.probe.Usage
	if m.report.State == protocol.Blank {
		return nil
	} else if u == nil {
		return old
	}
	const mebibyte = 1 << 20
	rounded := func(n int64) int64 { return (n + mebibyte - 1) / mebibyte * mebibyte }
	now := &v1alpha1.UsageStatus{Used: *bytes(rounded(u.Used))}
	if u.SetAside > 0 {
		now.SetAside = bytes(rounded(u.SetAside))
	}
	if old == nil || (old.SetAside == nil) != (now.SetAside == nil) {
		return now
	}
	if change := now.Used.Value() - old.Used.Value(); max(change, -change) > max(cmp.Or(d.plan.VolumeBytes, etcdQuota)/20, mebibyte) {
		return now
	}
	return old
}
