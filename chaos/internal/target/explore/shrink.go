package explore

import (
	"context"
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

// failsLike reports whether a faulted run has done the same kind of harm as another.
func (t trial) failsLike(other trial) bool {
	return t.clean != nil && t.Failed() && slices.ContainsFunc(t.Differences, func(d state.Difference) bool { return d.Like(other.Differences[0]) })
}

// shrink cuts off the steps that a failure never reached, and then drops one action at a time, with the waits that follow
// it, for as long as the failure stays. Each round tries all actions at once, since a run that fails mostly waits.
func (e *Explorer) shrink(ctx context.Context, t trial, deadline time.Time) trial {
	reached := *t.Run
	reached.Steps = t.Steps[:len(t.Taken)]
	t.Run = &reached
	candidates := slices.Clone(t.Actions)
	for len(candidates) > 0 && len(t.Actions) > 1 && time.Now().Before(deadline) {
		shorter := make([]trial, len(candidates))
		together(len(candidates), func(i int) { shorter[i] = e.try(ctx, e.without(t.Steps, candidates[i]), attempt{}) })
		var droppable []int
		best := t
		for i, s := range shorter {
			if s.failsLike(t) {
				droppable, best = append(droppable, candidates[i]), s
			}
		}
		if len(droppable) == 0 {
			break
		}
		// The last has been dropped, so the steps before it keep their indexes.
		t, candidates = best, droppable[:len(droppable)-1]
	}
	return t
}

// without returns the steps but for an action and the waits that follow it.
func (e *Explorer) without(steps []string, action int) []string {
	end := action + 1
	for end < len(steps) && e.RoleOf(steps[end]) == play.Wait {
		end++
	}
	return slices.Concat(steps[:action], steps[end:])
}
