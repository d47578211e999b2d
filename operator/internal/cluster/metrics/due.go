package metrics

import (
	"time"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/schedule"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// backupDue returns the first scheduled time for which there is no complete backup yet. It returns false if no backup
// is expected.
func backupDue(o observed.Observation) (time.Time, bool) {
	c := o.Cluster
	if c.Spec.Backup == nil || c.Spec.Backup.Schedule == "" || *c.Spec.Size == 0 {
		return time.Time{}, false
	}
	times, err := schedule.Parse(c.Spec.Backup.Schedule, c.Spec.Backup.TimeZone, o.Now)
	if err != nil {
		return time.Time{}, false
	}
	if b := c.Status.Backup; b != nil && b.LastBackupTime != nil {
		return times.Next(b.LastBackupTime.Time), true
	}
	// A schedule that is added to an existing cluster counts from when it was added. The stored state has that time
	// until the first backup is created.
	since := c.CreationTimestamp.Time
	if o.ConfigMap != nil {
		if stored, err := state.Read(o.ConfigMap); err == nil && !stored.Backup.Scheduled.IsZero() {
			since = stored.Backup.Scheduled
		}
	}
	due := times.Next(since)
	for _, b := range o.Backups {
		if made := b.CreationTimestamp.Time; b.Labels[v1alpha1.LabelScheduled] != "" && made.After(c.CreationTimestamp.Time) && made.Before(due) {
			due = made
		}
	}
	return due, true
}
