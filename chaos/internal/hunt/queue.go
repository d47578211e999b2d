package hunt

import (
	"cmp"
	"math"
	"slices"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

// window is how many of the shard's trials the queue chooses from. The window begins at the lowest index that has not
// started, so no trial is put off for long.
const window = 32

// goal is something that the hunt tries to cover: either a pair of an operation and a fault, or one of the operator's
// reasons.
type goal struct {
	trial.Pair
	reason string
}

// candidate is a trial, with all that it is expected to reach.
type candidate struct {
	trial.Trial
	goals []goal
}

// queue hands out each of a shard's trials once. It prefers those that are expected to reach the most goals which no trial
// has reached yet. It keeps its state in the summary, so that a resumed hunt continues from there.
type queue struct {
	plan     *trial.Plan
	results  *summary.Summary
	progress *summary.Progress
	// The shard's trial indexes rise in steps of stride, and are all below end.
	stride, end int
	// cutOff are the trials that had started before the hunt was resumed, and have no result.
	cutOff []int
	// composed holds the trials of the window and those that are running, by index. pending counts the goals of the running
	// ones.
	composed map[int]candidate
	pending  map[goal]int
}

func newQueue(o Options, plan *trial.Plan, results *summary.Summary) *queue {
	progress := results.Runs[0].Progress
	return &queue{
		plan: plan, results: results, progress: progress, stride: o.Shards, end: cmp.Or(o.Trials, math.MaxInt),
		cutOff: slices.Clone(progress.Open), composed: map[int]candidate{}, pending: map[goal]int{},
	}
}

// empty reports whether no trial is left to start. A trial that was cut off is still due when the time for new ones is
// over.
func (q *queue) empty(inTime bool) bool {
	return len(q.cutOff) == 0 && (!inTime || q.progress.Next >= q.end)
}

// take returns the next trial to run. The queue must not be empty.
func (q *queue) take() trial.Trial {
	var index int
	if len(q.cutOff) > 0 {
		index, q.cutOff = q.cutOff[0], q.cutOff[1:]
	} else {
		index = q.best()
		q.begin(index)
	}
	c := q.candidate(index)
	for _, g := range c.goals {
		q.pending[g]++
	}
	return c.Trial
}

// finish records that a trial has its result.
func (q *queue) finish(t trial.Trial) {
	for _, g := range q.composed[t.Index].goals {
		q.pending[g]--
	}
	delete(q.composed, t.Index)
	q.progress.Open = slices.DeleteFunc(q.progress.Open, func(index int) bool { return index == t.Index })
}

// best returns the index in the window whose trial has the most new goals. Of several such, it returns the lowest.
func (q *queue) best() (best int) {
	most := -1
	for n, index := 0, q.progress.Next; n < window && index < q.end; n, index = n+1, index+q.stride {
		if slices.Contains(q.progress.Ahead, index) {
			continue
		}
		if newGoals := q.newGoals(q.candidate(index)); newGoals > most {
			best, most = index, newGoals
		}
	}
	return best
}

// newGoals counts a candidate's goals that no trial has reached, and that no running trial is expected to reach.
func (q *queue) newGoals(c candidate) (count int) {
	for _, g := range c.goals {
		reached := q.results.Reasons[g.reason] > 0
		if g.reason == "" {
			reached = q.results.Met[g.Operation][faultName(g.Pair)].Trials > 0
		}
		if !reached && q.pending[g] == 0 {
			count++
		}
	}
	return count
}

func (q *queue) begin(index int) {
	p := q.progress
	p.Open, p.Ahead = append(p.Open, index), append(p.Ahead, index)
	for slices.Contains(p.Ahead, p.Next) {
		p.Next += q.stride
	}
	p.Ahead = slices.DeleteFunc(p.Ahead, func(ahead int) bool { return ahead < p.Next })
}

func (q *queue) candidate(index int) candidate {
	c, ok := q.composed[index]
	if !ok {
		c.Trial = q.plan.Trial(index)
		pairs, reasons := c.Planned()
		for _, m := range pairs {
			c.goals = append(c.goals, goal{Pair: m})
		}
		for _, reason := range reasons {
			c.goals = append(c.goals, goal{reason: reason})
		}
		q.composed[index] = c
	}
	return c
}
