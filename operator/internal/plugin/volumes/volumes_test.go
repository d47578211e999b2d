package volumes

import (
	"strings"
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
)

func TestAVolumeIsStaleOnlyIfALaterOneContinuesItsData(t *testing.T) {
	then := time.Now()
	holding := func(history string, revision int64, age time.Duration) volumeView {
		return volumeView{cluster: "demo", Contents: retention.Contents{History: history, Revision: revision, Time: then.Add(-age)}}
	}
	volume, elsewhere := holding("a", 40, time.Hour), holding("b", 1_000_000_040, 0)
	elsewhere.namespace = "other"
	for name, c := range map[string]struct {
		other volumeView
		want  string
	}{
		"a member of the same history": {holding("a", 90, 0), "current"},
		"a recovery":                   {holding("b", 1_000_000_040, 0), "stale"},
		"a new, empty cluster":         {holding("b", 1, 0), "an earlier cluster's"},
		"another namespace":            {elsewhere, "current"},
	} {
		if got := volume.judge([]volumeView{volume, c.other}); !strings.HasPrefix(got, c.want) {
			t.Errorf("beside %s, the volume is %q", name, got)
		}
	}
}
