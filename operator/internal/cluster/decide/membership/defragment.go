package membership

import (
	"cmp"

	"github.com/holdfast-etcd/holdfast/operator/internal/bytesize"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/backups"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/storage"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

const (
	// leastGain is the fewest bytes that a defragmentation must free to be worth running, unless etcd's quota is small.
	leastGain = 100 << 20
	// restTimeouts is the minimum time between two defragmentations of a member that is not nearly full, as a multiple
	// of the stall timeout (--patience).
	restTimeouts = 30
)

// Defragment defragments one member's database at a time, the leader's last. A member does not respond while it is
// being defragmented, and the next one waits until it does.
func Defragment(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	due := v.Members.Where(worthDefragmenting)
	if len(due) == 0 {
		return r
	}
	m := pods.Next(due)
	r.Progress.Offer(reason.Defragmenting, "Defragmenting members one at a time; %s is next%s", m.Name, health.VotersObstacle(v))
	// etcd cannot finish a defragmentation while a snapshot is being read, and would serve no requests until the backup
	// is done.
	if r.Defragmenting = v.OthersSteady(nil); !r.Defragmenting || backups.Running(v) || pods.MoveLeader(m, &r) {
		return r.AndStop()
	}
	v.State.Defragmented[m.Name] = v.Now.UTC()
	s := m.Probe.Status
	r.Announce(step.Notef("Defragmented", "Defragmenting %s, which uses %s of its database's %s", m.Name, bytesize.Format(s.BytesInUse), bytesize.Format(s.Bytes)),
		action.Defragment{Via: action.Via(m.Name)})
	return r.AndStop()
}

// worthDefragmenting says whether a defragmentation frees enough space to be worth running. With fewer than three
// voters it pauses the cluster, so it is then done only for a member that is nearly full.
func worthDefragmenting(m *view.Member) bool {
	v, s := m.View, m.Probe.Status
	if !m.Serving || s == nil || s.BytesInUse == 0 || !storage.DefragmentationFits(m) {
		return false
	}
	limit, free := cmp.Or(s.Quota, v.State.Plan.QuotaBytes, quota.EtcdDefault), s.Bytes-s.BytesInUse
	rested := v.Now.Sub(v.State.Defragmented[m.Name]).Abs()
	// Pages count as free only after a later write, so under the alarm NOSPACE more may be free than etcd says.
	if !quota.Roomy(s.Bytes, limit) && (s.NoSpace || quota.Roomy(s.BytesInUse, limit)) && free >= limit/20 {
		return rested > v.StallTimeout
	}
	return v.Voters() >= 3 && free >= s.Bytes/2 && free >= min(leastGain, limit/4) && rested > restTimeouts*v.StallTimeout
}
