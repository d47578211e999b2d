package decide

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

func quotaFor(volume int64) int64 { return quota.Divide(volume, 0).Quota }

// sizeQuota follows the smallest volume. Members read the quota from the plan at their next start.
func (d *decider) sizeQuota() {
	shape := d.record.Applied
	d.plan.QuotaBytes, d.plan.VolumeBytes = 0, 0
	if shape.Storage.VolumeSize == nil {
		return
	}
	size := shape.Storage.VolumeSize.Value()
	for _, m := range d.where(d.seated) {
		if m.claim == nil || shape.Storage.Mode() != v1alpha1.StorageClaims || d.oldClaim(m) {
			continue
		}
		if have := capacity(m.claim); !have.IsZero() {
			size = min(size, have.Value())
		}
	}
	if d.plan.VolumeBytes = size; !shape.Process.SetsQuota() {
		d.plan.QuotaBytes = quotaFor(size)
	}
}

func roomy(size, quota int64) bool { return size < quota-quota/10 }

// HasRoom says whether a database of the given size has room under the quota that a volume gets.
func HasRoom(database, volume int64) bool { return roomy(database, quotaFor(volume)) }

// needsQuota says whether a restart would give a full member room.
func (d *decider) needsQuota(m *member) bool {
	s, next := m.probe.Status, d.nextQuota(m)
	return m.serving && s != nil && s.NoSpace && s.Quota > 0 && !roomy(s.Bytes, s.Quota) && s.Quota < next && roomy(s.Bytes, next)
}

// clearAlarm waits for every voter to have room, since any one of them would raise the alarm again.
func (d *decider) clearAlarm() {
	if !d.known() || !d.via.probe.Status.NoSpace {
		return
	}
	full := d.first(func(m *member) bool {
		s := m.probe.Status
		return m.serving && s != nil && s.NoSpace && !roomy(s.Bytes, s.Quota)
	})
	if full != nil {
		cure := "raise storage.volumeSize"
		if d.plan.QuotaBytes == 0 || d.nextQuota(full) == quota.LargestQuota {
			cure = "raise --quota-backend-bytes in etcdOptions"
		}
		d.trouble.offer(reasonNoSpace, "etcd refuses writes (NOSPACE), since the database of %s has reached its quota of %s: %s, or delete keys and compact, and the operator defragments%s",
			full.name, bytes(full.probe.Status.Quota), cure, full.cramped())
		return
	}
	d.trouble.offer(reasonNoSpace, "etcd refuses writes (NOSPACE). There is room now, and the alarm will be cleared")
	d.announce(notef("AlarmCleared", "Cleared the NOSPACE alarm, since the members have room"), action.Disarm{Via: action.Via(d.via.name)})
}

func bytes(n int64) *resource.Quantity { return resource.NewQuantity(n, resource.BinarySI) }
