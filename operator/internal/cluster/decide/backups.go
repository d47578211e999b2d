package decide

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/schedule"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// keptFailures is how many failed scheduled backups stay to be looked at.
const keptFailures = 3

func complete(b v1alpha1.EtcdBackup) bool {
	return meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionComplete)
}

func failed(b v1alpha1.EtcdBackup) bool {
	return meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionFailed)
}

// finishedBackups are newest first. They leave out those of an earlier cluster of this name, which says nothing about
// this one, and whose snapshots this one must not push out.
func (d *decider) finishedBackups() []v1alpha1.EtcdBackup {
	own := slices.DeleteFunc(slices.Clone(d.Backups), func(b v1alpha1.EtcdBackup) bool {
		return b.DeletionTimestamp != nil || b.Status.Time == nil || b.Status.ClusterID == "" || b.Status.ClusterID != d.record.ClusterID
	})
	slices.SortFunc(own, func(a, b v1alpha1.EtcdBackup) int {
		return cmp.Or(b.Status.Time.Compare(a.Status.Time.Time), cmp.Compare(b.Name, a.Name))
	})
	return own
}

func (d *decider) pendingBackups() []v1alpha1.EtcdBackup {
	return slices.DeleteFunc(slices.Clone(d.Backups), func(b v1alpha1.EtcdBackup) bool {
		return b.DeletionTimestamp != nil || complete(b) || failed(b)
	})
}

// backingUp leaves out a backup whose Job cannot start, which may take any time.
func (d *decider) backingUp() bool {
	return slices.ContainsFunc(d.pendingBackups(), func(b v1alpha1.EtcdBackup) bool {
		c := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionComplete)
		return c != nil && c.Reason == job.ReasonRunning
	})
}

// keepBackups says which EtcdBackups there should be. Their own controller takes and erases the snapshots.
func (d *decider) keepBackups() {
	spec := d.Cluster.Spec.Backup
	if spec == nil {
		return
	}
	d.scheduleBackup(*spec)
	d.pruneBackups(int(*cmp.Or(spec.MaxBackups, new(int32(1)))))
	for _, b := range d.pendingBackups() {
		c := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionComplete)
		if c != nil && (c.Reason == job.ReasonPodRefused || c.Reason == job.ReasonPodStuck) {
			d.backupFailed.offer(c.Reason, "Backup %s waits. %s", b.Name, c.Message)
		}
	}
	if finished := d.finishedBackups(); len(finished) > 0 && failed(finished[0]) {
		last := finished[0]
		c := meta.FindStatusCondition(last.Status.Conditions, v1alpha1.ConditionFailed)
		d.backupFailed.offer(c.Reason, "Backup %s failed. %s", last.Name, c.Message)
		if last.UID == d.record.Backup.Resolved {
			d.orderBackup("retry-" + string(last.UID)[:min(8, len(last.UID))])
		}
	}
}

func (d *decider) scheduleBackup(spec v1alpha1.Backup) {
	state := &d.record.Backup
	if spec.Schedule == "" {
		state.Scheduled = time.Time{}
		return
	}
	times, err := schedule.Parse(spec.Schedule, spec.TimeZone, d.Now)
	if err != nil {
		d.backupFailed.offer(reasonSchedule, "The schedule %q cannot be read (%s), so no backup is taken by it: mend spec.backup", spec.Schedule, kube.Truncate(err.Error()))
		return
	}
	// A time far ahead was written by a clock that was wrong.
	if state.Scheduled.IsZero() || state.Scheduled.After(d.Now.Add(d.StallTimeout)) {
		state.Scheduled = d.Now.UTC()
	}
	d.wakeAt(times.Next(d.Now))
	if due, ok := times.Due(state.Scheduled, d.Now); ok && d.orderBackup(due.UTC().Format("20060102-150405")) {
		state.Scheduled = due.UTC()
	}
}

// orderBackup is true once the backup exists. It waits for a member that serves, a defragmentation and the backup before it.
func (d *decider) orderBackup(suffix string) bool {
	b := &v1alpha1.EtcdBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.names.Namespace, Name: d.names.Name + "-" + suffix, Labels: map[string]string{v1alpha1.LabelScheduled: "true"}},
		Spec:       v1alpha1.EtcdBackupSpec{ClusterName: d.names.Name},
	}
	if slices.ContainsFunc(d.Backups, func(other v1alpha1.EtcdBackup) bool { return other.Name == b.Name }) {
		return true
	}
	if !d.orderedBackup && !d.defragmenting && d.record.Size > 0 && d.any(d.ready) && len(d.pendingBackups()) == 0 {
		d.orderedBackup = true
		d.announce(notef("BackupScheduled", "Created EtcdBackup %s", b.Name), action.Create{Object: b})
	}
	return false
}

// pruneBackups counts only complete backups toward those to keep, so a failure never costs a good one.
func (d *decider) pruneBackups(keep int) {
	room := map[bool]int{true: keep, false: keptFailures}
	for _, b := range d.finishedBackups() {
		if b.Labels[v1alpha1.LabelScheduled] == "" {
			continue
		}
		if room[complete(b)]--; room[complete(b)] < 0 {
			d.announce(notef("BackupPruned", "Deleted EtcdBackup %s, since there are newer ones", b.Name), action.Delete{Object: &b})
		}
	}
}

func (d *decider) backupStatus() *v1alpha1.BackupStatus {
	spec := d.Cluster.Spec.Backup
	if spec == nil {
		return nil
	}
	s := &v1alpha1.BackupStatus{ClaimName: d.names.BackupClaim(spec.Storage)}
	finished := d.finishedBackups()
	if i := slices.IndexFunc(finished, complete); i >= 0 {
		s.LastBackup, s.LastBackupTime = finished[i].Name, finished[i].Status.Time
	}
	return s
}
