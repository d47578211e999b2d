package backup

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// lookahead is how many of the backups that are queued for one PVC one reconcile considers. The second is included in
// case the first finishes at once.
const lookahead = 2

// queueOrder sorts backups oldest first, except that those being deleted come before all others, since erasing makes
// room.
func queueOrder(a, b *v1alpha1.EtcdBackup) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func rank(b *v1alpha1.EtcdBackup) int {
	if b.DeletionTimestamp != nil {
		return 0
	}
	return 1
}

// front returns the names of the backups that a reconcile can act on. It omits those far back in a PVC's queue, to
// which nothing can happen yet, so a long queue costs no more for each backup than a short one.
func front(backups []v1alpha1.EtcdBackup) []string {
	var names []string
	waiting := map[string][]*v1alpha1.EtcdBackup{}
	for i := range backups {
		switch b := &backups[i]; {
		case finished(b):
		case queued(b):
			claim := b.Status.ClaimName
			at, _ := slices.BinarySearchFunc(waiting[claim], b, queueOrder)
			waiting[claim] = slices.Insert(waiting[claim], at, b)[:min(len(waiting[claim])+1, lookahead)]
		default:
			names = append(names, b.Name)
		}
	}
	for _, first := range waiting {
		for _, b := range first {
			names = append(names, b.Name)
		}
	}
	return names
}

func queued(b *v1alpha1.EtcdBackup) bool {
	if b.DeletionTimestamp != nil {
		return !meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionDeletionBlocked)
	}
	c := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionComplete)
	return c != nil && c.Reason == reason.Queued
}

// owners returns the names of the backups that have Jobs. It reads them from the paths that locationOf gave the Jobs.
func owners(jobs job.Statuses) []string {
	var names []string
	for _, status := range jobs {
		file := path.Base(status.Path())
		if end := strings.LastIndex(file, "-"); end > 0 {
			names = append(names, file[:end])
		}
	}
	return names
}
