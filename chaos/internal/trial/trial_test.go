package trial

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios"
)

func meetings(t Trial) []Meeting { return t.Meetings(make([]scenarios.Taken, len(t.Script().Steps))) }

func TestTrialsAreValidRepeatableAndCoverTheTables(t *testing.T) {
	seen := map[string]bool{"": true}
	for index := range 1500 {
		trial := Compose(1, index, Mix{}, time.Minute)
		script := trial.Script()
		if !slices.Equal(script.Steps, Compose(1, index, Mix{}, time.Minute).Script().Steps) {
			t.Fatalf("trial %d differs from itself", index)
		}
		if _, err := scenarios.Scripts([]scenarios.Source{{Name: script.Name, Content: script.Feature()}}, ""); err != nil {
			t.Fatal(err)
		}
		for _, m := range meetings(trial) {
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
		seen := map[string]bool{}
		for index := range 200 {
			for _, m := range meetings(Compose(1, index, c.Mix, time.Minute)) {
				seen[m.Operation], seen[m.Fault] = true, true
			}
		}
		if got := strings.Join(slices.Sorted(maps.Keys(seen)), ","); got != c.want {
			t.Errorf("%v gives %s", c.Mix, got)
		}
	}
}

func TestAFaultThatMissedOrNeverRanMetNothing(t *testing.T) {
	trial := Trial{episodes: []episode{{
		{operation, "resize", []string{"a"}}, {fault, "kill", []string{"b"}}, {fault, "wipe", []string{"c"}}, {fault, "swap", []string{"d"}},
	}}}
	if got := trial.Meetings([]scenarios.Taken{{}, {Missed: true}, {}}); !slices.Equal(got, []Meeting{{"resize", "wipe"}}) {
		t.Errorf("got %v", got)
	}
}

func TestAShrinkKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	fails := func(t Trial) bool { return slices.Contains(meetings(t), Meeting{"rollout", "kill"}) }
	shrunk := 0
	for index := range 300 {
		if trial := Compose(1, index, Mix{}, time.Minute); fails(trial) {
			shrunk++
			moves := slices.DeleteFunc(slices.Concat(trial.Shrink(fails).episodes...), func(m move) bool { return m.role == frame })
			if len(moves) != 2 || !fails(trial) {
				t.Errorf("trial %d shrinks to %v", index, moves)
			}
		}
	}
	if shrunk == 0 {
		t.Error("no trial failed")
	}
}
