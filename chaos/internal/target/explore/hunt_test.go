package explore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

func failure(check state.Check, fields ...state.Field) trial {
	return trial{Run: &play.Run{Differences: []state.Difference{state.About(check, state.Key{Kind: "Store"}, "", fields...)}}, clean: &play.Run{}}
}

func TestWhichFailuresAreOneFinding(t *testing.T) {
	h := &hunt{HuntOptions: HuntOptions{Log: func(string) {}, MaxFindings: 5}, report: &findings.Report{}, causes: map[string]int{}}
	add := func(fault plan.Fault, during string, failed trial) string {
		return h.findingFor(planned{Plan: plan.Plan{Fault: fault, During: during}}, failed)
	}
	phase := func(to string) trial { return failure(state.Different, state.Field{Path: "status.phase", To: to}) }
	simplest := phase("Stuck at 2")
	require.Equal(t, "finding-1", add(plan.TwoLeaders, "a", phase("Stuck at 1")))
	require.Equal(t, "finding-1", add(plan.Crash, "b", simplest))
	require.Equal(t, "finding-1", add(plan.StaleView, "b", phase("Stuck at 1")))
	require.Equal(t, findings.Finding{Name: "finding-1", Fault: "crash", Plans: 3}, h.report.Findings[0])
	require.Same(t, simplest.Run, h.trials[0].Run)

	require.Equal(t, "finding-2", add(plan.Crash, "b", phase("Creating")))
	require.Equal(t, "finding-3", add(plan.Crash, "a", failure(state.Deleted)))
	require.Equal(t, "finding-3", add(plan.Crash, "a", failure(state.Deleted)))
	require.Equal(t, "finding-4", add(plan.Crash, "b", failure(state.Deleted)))
	require.False(t, h.reachedLimit(time.Now()))
	require.Equal(t, "finding-5", add(plan.StaleView, "a", failure(state.Deleted)))
	require.True(t, h.reachedLimit(time.Now()))
	require.Contains(t, h.report.Stopped, "--max-failures=5")
}

func TestAReplayMustHaveTheSameWrongField(t *testing.T) {
	a, b := state.Field{Path: "spec.x", To: "x"}, state.Field{Path: "spec.y", To: "x"}
	require.True(t, failure(state.Different, a, b).failsLike(failure(state.Different, b)))
	require.False(t, failure(state.Different, a).failsLike(failure(state.Different, b)))
	require.False(t, failure(state.Missing).failsLike(failure(state.Deleted)))
}
