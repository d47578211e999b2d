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

// lookahead is how many of the backups that wait for one claim are decided on: the next, should the first end at once.
const lookahead = 2

// queueOrder orders the backups. Erasing goes first, since it makes room.
func queueOrder(a, b *v1alpha1.EtcdBackup) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func rank(b *v1alpha1.EtcdBackup) int {
	if b.DeletionTimestamp != nil {
		return 0
	}
	return 1
}

// front names the backups that a decision can change. Behind others that only wait for their turn, nothing happens to
// one that waits too, so a long queue costs no more for each backup than a short one.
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

// owners names the backups that have Jobs, by the paths that placeOf gave them.
func owners(runs job.Statuses) []string {
	var names []string
	for _, run := range runs {
		file := path.Base(run.Path())
		if end := strings.LastIndex(file, "-"); end > 0 {
			names = append(names, file[:end])
		}
	}
	return names
}
