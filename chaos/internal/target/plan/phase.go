package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/testbed"
)

// phase is what happens from one action to the next, in the first clean run.
type phase struct {
	entries []state.Entry
	// writes are the operator's that every clean run makes. idle and irregular count its others.
	writes          []write
	idle, irregular int
}

// write is a write of the operator, with its index among the phase's entries, and a name that finds it in another run.
type write struct {
	state.Entry
	index  int
	moment testbed.Moment
}

func entriesOf(run *play.Run, action int) []state.Entry {
	return slices.DeleteFunc(slices.Clone(run.Entries), func(e state.Entry) bool {
		return e.At.Before(run.Taken[run.Actions[action]].Began) || action+1 < len(run.Actions) && !e.At.Before(run.Taken[run.Actions[action+1]].Began)
	})
}

func phaseOf(clean []*play.Run, action int) phase {
	// counts has, for each clean run, how often it makes a write of each name.
	var counts []map[string]int
	for _, run := range clean {
		count := map[string]int{}
		for _, e := range entriesOf(run, action) {
			if e.Author == state.Operator && !e.Idle() {
				count[e.Write()]++
				count[e.AnyWrite()]++
			}
		}
		counts = append(counts, count)
	}
	inAll := func(m testbed.Moment) bool {
		return !slices.ContainsFunc(counts, func(count map[string]int) bool { return count[m.Write] < m.Number })
	}
	ph, seen := phase{entries: entriesOf(clean[0], action)}, map[string]int{}
	for i, e := range ph.entries {
		if e.Author != state.Operator {
			continue
		} else if e.Idle() {
			ph.idle++
			continue
		}
		seen[e.Write()]++
		seen[e.AnyWrite()]++
		named, unnamed := testbed.Moment{Write: e.Write(), Number: seen[e.Write()]}, testbed.Moment{Write: e.AnyWrite(), Number: seen[e.AnyWrite()]}
		switch {
		case inAll(named):
			ph.writes = append(ph.writes, write{e, i, named})
		case named.Number == 1 && inAll(unnamed): // The object's name is random.
			ph.writes = append(ph.writes, write{e, i, unnamed})
		default:
			ph.irregular++
		}
	}
	return ph
}

// change returns the first change that the action itself has made, and false if it has made none.
func (ph phase) change() (state.Entry, bool) {
	own := ph.changes()
	if len(own) == 0 {
		return state.Entry{}, false
	}
	// Of several objects, the custom resource is the one that the operator serves.
	custom := slices.IndexFunc(own, func(e state.Entry) bool { return e.Custom })
	return own[max(0, custom)], true
}

func (ph phase) changes() []state.Entry {
	return slices.DeleteFunc(slices.Clone(ph.entries), func(e state.Entry) bool { return e.Author != state.Scenario })
}

// kindOf names an entry's kind as a step does.
func kindOf(e state.Entry) string {
	return schema.GroupKind{Group: e.Key.Group, Kind: e.Key.Kind}.String()
}
