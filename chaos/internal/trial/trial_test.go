package trial

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios"
)

func pairs(t Trial) []Pair {
	all, _ := t.Planned()
	return all
}

func TestTrialsAreValidRepeatableAndCoverTheTables(t *testing.T) {
	seen := map[string]bool{"": true}
	plan, backwards, again := NewPlan(1, Mix{}, time.Minute), NewPlan(1, Mix{}, time.Minute), make([]Trial, 1500)
	for index := range slices.Backward(again) {
		again[index] = backwards.Trial(index)
	}
	for index := range again {
		trial := plan.Trial(index)
		script := trial.Script()
		if !slices.Equal(script.Steps, again[index].Script().Steps) {
			t.Fatalf("trial %d differs from itself", index)
		}
		if _, err := scenarios.Scripts([]scenarios.Source{{Name: script.Name, Content: script.Feature()}}, ""); err != nil {
			t.Fatal(err)
		}
		for _, m := range pairs(trial) {
			seen[m.Operation], seen[m.Fault] = true, true
		}
	}
	for _, name := range slices.Concat(Operations(), Faults()) {
		if !seen[name] {
			t.Errorf("no trial has %s", name)
		}
	}
}

func TestAMixAllowsNothingElse(t *testing.T) {
	for _, c := range []struct {
		Mix
		want string
	}{
		{Mix{[]string{"create", "resize", "delete"}, []string{"none"}}, ",create,delete,resize"},
		{Mix{[]string{"scale"}, []string{"kill", "lose-node"}}, ",create,kill,scale"},
	} {
		seen, plan := map[string]bool{}, NewPlan(1, c.Mix, time.Minute)
		for index := range 200 {
			for _, m := range pairs(plan.Trial(index)) {
				seen[m.Operation], seen[m.Fault] = true, true
			}
		}
		if got := strings.Join(slices.Sorted(maps.Keys(seen)), ","); got != c.want {
			t.Errorf("%v gives %s", c.Mix, got)
		}
	}
}

func TestAFaultThatMissedOrNeverRanMetNothing(t *testing.T) {
	trial := Trial{phases: []phase{{
		{operation, "resize", []string{"a"}, nil}, {fault, "kill", []string{"b"}, nil}, {fault, "wipe", []string{"c"}, nil}, {fault, "swap", []string{"d"}, nil},
	}}}
	if got := trial.Pairs([]scenarios.Taken{{}, {Missed: true}, {}}); !slices.Equal(got, []Pair{{"resize", "wipe"}}) {
		t.Errorf("got %v", got)
	}
}

func TestStepsThatWereNotRunMetNothing(t *testing.T) {
	trial := Trial{phases: []phase{
		{{operation, "resize", []string{"a"}, nil}, {fault, "wipe", []string{"b"}, nil}},
		{{operation, "idle", nil, nil}, {fault, "kill", []string{"c"}, nil}},
	}}
	if got := trial.Pairs([]scenarios.Taken{{}, {}, {NotRun: true}}); !slices.Equal(got, []Pair{{"resize", "wipe"}}) {
		t.Errorf("got %v", got)
	}
}

func TestAShrinkKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	fails := func(t Trial) bool { return slices.Contains(pairs(t), Pair{"rollout", "kill"}) }
	shrunk, plan := 0, NewPlan(1, Mix{}, time.Minute)
	for index := range 300 {
		if trial := plan.Trial(index); fails(trial) {
			shrunk++
			actions := slices.DeleteFunc(slices.Concat(trial.Shrink(fails).phases...), func(m action) bool { return m.role == required })
			if len(actions) != 2 || !fails(trial) {
				t.Errorf("trial %d shrinks to %v", index, actions)
			}
		}
	}
	if shrunk == 0 {
		t.Error("no trial failed")
	}
}
