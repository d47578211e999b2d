package plan

import (
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

// unobserved plans for the operator to miss a state that a later one cancels. That is a state which Kubernetes passes
// through by itself, such as a pod's terminating, or one that the scenario's next action overtakes.
func (d *derivation) unobserved(action int) {
	ph := d.phases[action]
	for i, e := range ph.entries {
		j := slices.IndexFunc(ph.entries[i+1:], func(later state.Entry) bool { return cancels(later, e) })
		switch {
		case j < 0:
		case !d.Watched[e.Resource]:
			d.Pruned[unwatched]++
		case ph.entries[i+1+j].Author == state.Operator:
			d.Pruned[mustBeSeen]++
		default:
			miss := fmt.Sprintf(play.Miss, kindOf(e))
			for _, w := range ph.writes {
				if w.index <= i {
					miss = fmt.Sprintf(play.MissFrom, w.moment, kindOf(e))
				}
			}
			d.add(action, miss, action, "")
		}
	}
	if action+1 < len(d.Actions) {
		d.overtake(action)
	}
}

// cancels reports whether a later change leaves no trace of an earlier one.
func cancels(later, earlier state.Entry) bool {
	if later.Key != earlier.Key || earlier.Removed {
		return false
	}
	if later.Removed {
		return earlier.Verb == state.Create || earlier.Verb == state.Delete
	}
	return slices.ContainsFunc(earlier.Fields, func(f state.Field) bool {
		return slices.Contains(later.Fields, state.Field{Path: f.Path, From: f.To, To: f.From})
	})
}

// overtake plans for an action and the next to follow each other unseen, if the second replaces all that the first did.
func (d *derivation) overtake(action int) {
	ph, next := d.phases[action], d.phases[action+1].changes()
	first, ok := ph.change()
	if !ok || first.Verb == state.Create || slices.ContainsFunc(ph.changes(), func(e state.Entry) bool {
		return !slices.ContainsFunc(next, func(later state.Entry) bool { return replaces(later, e) })
	}) {
		return
	}
	switch {
	case !d.Watched[first.Resource]:
		d.Pruned[unwatched]++
	case slices.ContainsFunc(ph.entries, func(e state.Entry) bool { return e.Verb == state.Finalize && e.Author == state.Operator }):
		d.Pruned[mustBeSeen]++
	default:
		stop, second := fmt.Sprintf(play.StopSeeing, kindOf(first)), d.Actions[action+1]
		head := slices.Concat(d.Steps[:d.Actions[action]], []string{stop, d.Steps[d.Actions[action]], d.Steps[second], play.SeeLatest})
		d.addSteps(action, fmt.Sprintf("%s; after step %d %s", stop, second+1, play.SeeLatest), head, d.Steps[second+1:])
	}
}

// replaces reports whether an object would be the same after the later change, had the earlier one not been made.
func replaces(later, earlier state.Entry) bool {
	switch {
	case later.Key != earlier.Key || earlier.Verb == state.Create:
		return false
	case earlier.Verb == state.Delete:
		return later.Verb == state.Create
	}
	return later.Verb == state.Delete || !slices.ContainsFunc(earlier.Fields, func(f state.Field) bool {
		return !slices.ContainsFunc(later.Fields, func(g state.Field) bool { return g.Path == f.Path })
	})
}
