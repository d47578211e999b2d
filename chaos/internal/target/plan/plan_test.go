package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// cleanRun makes up a run from lines such as "operator create Pod a". Each line of the scenario is also an action. An update
// ends in the old and the new value of its one field, if it has changed any. The operator watches Stores and Pods.
func cleanRun(lines ...string) *play.Run {
	r := &play.Run{Watched: map[schema.GroupResource]bool{{Resource: "Store"}: true, {Resource: "Pod"}: true}}
	for i, line := range lines {
		words, at := strings.Fields(line), time.Unix(int64(i), 0)
		e := state.Entry{
			At: at, Author: map[string]state.Author{"operator": state.Operator, "scenario": state.Scenario}[words[0]], Verb: state.Verb(words[1]),
			Key: state.Key{Kind: words[2], Name: words[3]}, Resource: schema.GroupResource{Resource: words[2]}, Removed: words[1] == "finalize",
		}
		if len(words) > 4 {
			e.Fields = []state.Field{{Path: "spec.a", From: words[4], To: words[5]}}
		}
		if r.Entries = append(r.Entries, e); e.Author == state.Scenario {
			r.Actions, r.Steps, r.Taken = append(r.Actions, len(r.Steps)), append(r.Steps, line), append(r.Taken, scenarios.Taken{Began: at})
		}
	}
	return r
}

func titles(p *Planner, clean ...*play.Run) (all []string) {
	for _, plan := range p.Derive(clean) {
		all = append(all, strings.NewReplacer("the operator ", "", "its write ", "").Replace(plan.Title))
	}
	return all
}

func TestACrashIsPlannedAfterEachWriteThatCanMatter(t *testing.T) {
	common := []string{"scenario create Store a", "operator update Store a 1 2", "operator update Store a", "operator update Store a 2 3", "kubernetes create Pod p"}
	first := cleanRun(slices.Concat(common, []string{"operator create Job x", "operator update Store a 3 4"})...)
	second := cleanRun(slices.Concat(common, []string{"operator create Job y"})...)
	p := &Planner{Faults: []Fault{Crash}}
	require.Equal(t, []string{
		`at step 1 will crash after "update Store a"`, `at step 1 will crash after "update Store a" number 2`, `at step 1 will crash after "create Job *"`,
	}, titles(p, first, second))
	require.Equal(t, map[string]int{idleWrite: 1, irregular: 1}, p.Pruned)

	longer := cleanRun(slices.Concat(common, []string{"scenario delete Store a", "operator delete Pod p"})...)
	require.Equal(t, []string{`at step 2 will crash after "delete Pod p"`}, titles(p, longer))
	require.Equal(t, 2, p.Pruned[repeated])
}

func TestOnlyAStateThatCanPassUnseenIsHidden(t *testing.T) {
	for name, c := range map[string]struct {
		run    []string
		want   []string
		pruned string
	}{
		"Kubernetes ends it": {
			run:  []string{"scenario create Store a", "operator delete Pod p", "kubernetes finalize Pod p"},
			want: []string{`at step 1 from "delete Pod p", will miss the changes of every Pod until the cluster is at rest`},
		},
		"the next action replaces it": {
			run:  []string{"scenario update Store a 1 2", "scenario update Store a 2 3"},
			want: []string{"at step 1 stops seeing changes of any Store; after step 2 sees only the latest state"},
		},
		"the next action is elsewhere": {run: []string{"scenario update Store a 1 2", "scenario update Store b 2 3"}},
		"the operator ends it":         {run: []string{"scenario delete Store a", "operator finalize Store a"}, pruned: mustBeSeen},
		"its kind is not watched":      {run: []string{"scenario delete Job j", "kubernetes finalize Job j"}, pruned: unwatched},
	} {
		t.Run(name, func(t *testing.T) {
			p := &Planner{Faults: []Fault{Unobserved}}
			require.Equal(t, c.want, titles(p, cleanRun(c.run...)))
			require.Equal(t, c.pruned != "", p.Pruned[c.pruned] == 1)
		})
	}
}

func TestALeaderForLifeNeverStalls(t *testing.T) {
	run := cleanRun("scenario create Store a", "operator create Pod p")
	require.Len(t, titles(&Planner{Faults: []Fault{TwoLeaders}}, run), 1)
	run.LeaderForLife = true
	require.Empty(t, titles(&Planner{Faults: []Fault{TwoLeaders}}, run))
}
