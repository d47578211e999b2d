package plan

import (
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

// staleViews plans restarts onto the states from which the operator would undo later work: the one before an action,
// the one in which it begins to act on it, and the one before each of its deletions.
//
// An API server has a cache for each resource, and one can be behind while the others are not. So a view is stale
// either in all kinds, or only in the kind that the action has changed.
func (d *derivation) staleViews(action int) {
	ph := d.phases[action]
	restarts := []string{play.RestartStale}
	if change, ok := ph.change(); ok && d.Watched[change.Resource] {
		restarts = append(restarts, fmt.Sprintf(play.RestartStaleFor, kindOf(change)))
		// With all kinds as they were before the action, the operator finds nothing to do.
		d.add(action, play.NoteView, action, restarts[1])
	} else if ok {
		d.Pruned[unwatched]++
	}
	last := len(d.Actions) - 1
	for i, w := range ph.writes {
		var ends []int
		if i == 0 {
			ends = []int{min(action+1, last), last}
		}
		if w.Verb == state.Delete {
			ends = append(ends, d.reappears(w.Key, action))
		}
		for _, end := range slices.DeleteFunc(ends, func(end int) bool { return end < 0 }) {
			for _, restart := range restarts {
				d.add(action, fmt.Sprintf(play.NoteViewBefore, w.moment), end, restart)
			}
		}
	}
}
