package decide

import (
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

// Old members read their authorities at their start, and are never restarted. So during a migration ours show the
// same certificates, from their first start, and changes to spec.tls wait for its end.

func (d *decider) migratesWithTLS() bool { return d.migration != nil && d.migration.TLS != nil }

// keepOldTLS follows a renewal of the old certificates, but no change of authority.
func (d *decider) keepOldTLS() {
	if !d.migratesWithTLS() {
		return
	}
	want, ok := d.givenCertificates(*d.migration.TLS)
	process := &d.record.Applied.Process
	switch {
	case !ok:
	case process.TLS != nil && (process.TLS.Peers != want.Peers || process.TLS.Clients != want.Clients):
		d.held.offer(reasonCertificates, "The Secrets of tls.secrets have another authority than the old members trust, and are not used until the migration has ended: finish or revert it, or put the old certificates back")
	case !d.install(want.Leaves, want.Servers):
		d.working.offer(reasonMigrating, "Copying the old members' certificates")
	case process.TLS == nil:
		process.TLS = &render.TLS{Peers: want.Peers, Clients: want.Clients}
	}
}

// awaitsOldTLS is true while no member can be asked, and a pod of ours would start in plain text.
func (d *decider) awaitsOldTLS() bool {
	return d.migratesWithTLS() && d.record.Applied.Process.TLS == nil
}
