package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// defragmented gives the members that a decision defragments.
func defragmented(d Decision) (members []string) {
	for _, a := range actions(d) {
		if a, ok := a.(action.Defragment); ok {
			members = append(members, string(a.Via))
		}
	}
	return members
}

func TestDefragmentationComesOnlyWhenItPays(t *testing.T) {
	const mi = 1 << 20 // The fixture's quota is 256Mi.
	for name, c := range map[string]struct {
		size         int
		bytes, inUse int64
		alarm, sick  bool
		want         []string
	}{
		"half is free":                   {3, 200 * mi, 90 * mi, false, false, []string{"demo-2"}},
		"less than half is free":         {3, 200 * mi, 110 * mi, false, false, nil},
		"too little to matter":           {3, 20 * mi, 1 * mi, false, false, nil},
		"another member is down":         {3, 200 * mi, 90 * mi, false, true, nil},
		"it would pause a lone member":   {1, 200 * mi, 90 * mi, false, false, nil},
		"a lone member is nearly full":   {1, 250 * mi, 200 * mi, false, false, []string{"demo-0"}},
		"full, and the count is pending": {1, 270 * mi, 250 * mi, true, false, []string{"demo-0"}},
		"full of live keys":              {1, 270 * mi, 269 * mi, true, false, nil},
	} {
		f := settled(c.size, onClaims())
		for _, p := range f.probes {
			p.Status.Bytes, p.Status.BytesInUse, p.Status.NoSpace = c.bytes, c.inUse, c.alarm
		}
		if c.sick {
			f.answers(1, observed.Probe{Running: true})
		}
		if got := defragmented(f.decide()); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestPruningSparesWhatIsNotItsToTake(t *testing.T) {
	f := settled(1, onClaims())
	f.Cluster.Spec.Backup = &v1alpha1.Backup{MaxBackups: new(int32(2)), Storage: onClaims().Claim}
	add := func(name, condition, cluster string, scheduled bool) {
		b := v1alpha1.EtcdBackup{ObjectMeta: metav1.ObjectMeta{Name: name}}
		b.Status.ClusterID, b.Status.Time = cluster, new(metav1.NewMicroTime(now.Add(time.Duration(len(f.Backups))*time.Second)))
		meta.SetStatusCondition(&b.Status.Conditions, metav1.Condition{Type: condition, Status: metav1.ConditionTrue, Reason: "Interrupted"})
		if scheduled {
			b.Labels = map[string]string{v1alpha1.LabelScheduled: "true"}
		}
		f.Backups = append(f.Backups, b)
	}
	add("of-an-earlier-cluster", v1alpha1.ConditionComplete, "other", true)
	add("on-demand", v1alpha1.ConditionComplete, observed.FormatID(clusterID), false)
	for n := range 3 {
		add(fmt.Sprint("good-", n), v1alpha1.ConditionComplete, observed.FormatID(clusterID), true)
	}
	for n := range 4 {
		add(fmt.Sprint("failed-", n), v1alpha1.ConditionFailed, observed.FormatID(clusterID), true)
	}
	d := f.decide()
	var deleted []string
	for _, a := range actions(d) {
		if a, ok := a.(action.Delete); ok {
			deleted = append(deleted, a.Object.GetName())
		}
	}
	if want := []string{"failed-0", "good-0"}; !slices.Equal(deleted, want) || d.Status.Backup.LastBackup != "good-2" {
		t.Errorf("deleted %v, want %v; status: %+v", deleted, want, d.Status.Backup)
	}
	expectReason(t, d, v1alpha1.ConditionBackupFailed, "Interrupted")
}
