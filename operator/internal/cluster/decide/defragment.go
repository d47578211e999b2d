package decide

import (
	"cmp"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

const (
	// worthwhile is the least that a defragmentation must give back, unless the quota is small.
	worthwhile = 100 << 20
	// etcdQuota is what etcd runs with when it is told nothing.
	etcdQuota = 2 << 30
	// A member is defragmented at most once in this many times the patience, and in one if it is nearly full.
	defragmentRest = 30
)

// defragment gives back the free pages of one member, the leader last. The member answers nothing meanwhile, which is
// what keeps the next one waiting.
func (d *decider) defragment() bool {
	due := d.where(d.fragmented)
	if len(due) == 0 {
		return false
	}
	m := d.nextInWalk(due)
	d.working.offer(reasonDefragmenting, "Defragmenting members one at a time; %s is next%s", m.name, d.obstacle(d.where(d.votes)))
	// etcd cannot end a defragmentation under a snapshot that is being read, and would answer nothing until that is done.
	if d.defragmenting = d.othersSteady(nil); !d.defragmenting || d.backingUp() || d.handOver(m) {
		return true
	}
	if d.record.Defragmented == nil {
		d.record.Defragmented = map[string]time.Time{}
	}
	d.record.Defragmented[m.name] = d.Now.UTC()
	s := m.probe.Status
	d.announce(notef("Defragmented", "Defragmenting %s, which uses %s of its database's %s", m.name, snapshot.Bytes(s.BytesInUse), snapshot.Bytes(s.Bytes)),
		action.Defragment{Via: action.Via(m.name)})
	return true
}

// fragmented says whether it pays. With fewer than three voters the cluster pauses for it, so it must be needed.
func (d *decider) fragmented(m *member) bool {
	s := m.probe.Status
	if !m.serving || s == nil || s.BytesInUse == 0 || !m.copyFits() {
		return false
	}
	quota, free := cmp.Or(s.Quota, d.plan.QuotaBytes, etcdQuota), s.Bytes-s.BytesInUse
	rested := d.Now.Sub(d.record.Defragmented[m.name]).Abs()
	// Pages count as free only after a later write, so under the alarm more may be free than etcd says.
	if !roomy(s.Bytes, quota) && (s.NoSpace || roomy(s.BytesInUse, quota)) && free >= quota/20 {
		return rested > d.StallTimeout
	}
	return d.voters() >= 3 && free >= s.Bytes/2 && free >= min(worthwhile, quota/4) && rested > defragmentRest*d.StallTimeout
}
