package job

import (
	"maps"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
)

func TestOnlyTheWantedJobsStayAndOneThatEndedIsRetriedAfterItsPause(t *testing.T) {
	now := time.Now()
	spec := func(id string) Spec { return Spec{Names: render.Names{Name: "demo"}, Kind: Check, ID: id} }
	failed := spec("failed").Job()
	failed.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-time.Minute))}}
	existing := Statuses{failed.Name: {Job: failed}}
	for _, id := range []string{"running", "unwanted"} {
		existing[spec(id).JobName()] = Status{Job: spec(id).Job()}
	}
	for pause, deleted := range map[time.Duration][]string{time.Hour: {"unwanted"}, time.Second: {"unwanted", "failed"}} {
		w := Wanted{Statuses: existing}
		w.Add(spec("running"))
		w.Add(spec("new"))
		w.Retry(w.Add(spec("failed")), now, pause)
		want, got := map[string]bool{"create Job " + spec("new").JobName(): true}, map[string]bool{}
		for _, id := range deleted {
			want["delete Job "+spec(id).JobName()] = true
		}
		for _, chain := range w.Chains() {
			got[chain.Actions[0].String()] = true
		}
		if !maps.Equal(got, want) {
			t.Errorf("with a pause of %s, the actions are %v, want %v", pause, got, want)
		}
	}
}
