package decide

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
)

// openSharedClaim makes a new claim of the user's writable. The members have no fsGroup on it, since that would change
// the owner of every file; a Job has one, once another has seen that the claim holds no file.
func (d *decider) openSharedClaim() {
	claim := d.record.Applied.Storage.UsersClaim()
	if m := d.first(func(m *member) bool { return m.report.State == protocol.Denied }); m != nil && claim != "" {
		d.board.AddWritable(d.errand(job.Check, claim, m.name+"/check"))
	}
}
