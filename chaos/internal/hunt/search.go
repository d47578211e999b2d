package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// savePeriod limits how often a passed trial causes the results to be saved once they include failures, whose timelines
// take long to write. Until the first failure, the results are saved after every trial.
const savePeriod = 15 * time.Second

// search runs each random scenario for the first time. exhausted is true if it ran out of scenarios or of time, and
// false if it was stopped early.
func (h *hunter) search(ctx context.Context) (exhausted bool, err error) {
	q, ordinal := newQueue(h.Options, h.plan, h.results), h.results.Trials
	workers, ctx := errgroup.WithContext(ctx)
	next := func() (t trial.Trial, n int, more bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if ctx.Err() != nil {
			return t, 0, false
		}
		inTime := h.Trials > 0 || time.Since(h.began) < h.Duration
		if exhausted = q.empty(inTime); exhausted || h.results.Failed >= h.MaxFailures {
			return t, 0, false
		}
		ordinal++
		return q.take(), ordinal, true
	}
	for range h.Concurrency {
		workers.Go(func() error {
			for t, n, more := next(); more; t, n, more = next() {
				err := h.play(ctx, t, func(result scenarios.Result) error {
					q.finish(t)
					return h.countFirst(t, n, result)
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = workers.Wait()
	return exhausted, err
}

// runAgain runs each inconclusive scenario a second time, with nothing else running.
func (h *hunter) runAgain(ctx context.Context) error {
	for _, again := range slices.Clone(h.progress.Again) {
		if ctx.Err() != nil || h.results.Failed >= h.MaxFailures {
			break
		}
		h.Log(fmt.Sprintf("Trial %d was inconclusive, and runs once more, alone", again.Trial))
		t := h.plan.Trial(again.Trial)
		err := h.play(ctx, t, func(result scenarios.Result) error {
			s := h.results
			h.progress.Again = slices.DeleteFunc(h.progress.Again, func(b summary.Begun) bool { return b == again })
			s.Inconclusive, s.Undecided = s.Inconclusive-1, slices.DeleteFunc(s.Undecided, func(u summary.Undecided) bool { return u.Trial == t.Index })
			return h.count(t, again.Ordinal, result)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// play runs the random scenario t. Unless that was interrupted, it calls count with the result and saves the summary.
func (h *hunter) play(ctx context.Context, t trial.Trial, count func(scenarios.Result) error) error {
	result, err := h.Play(ctx, t.Script(), h.Dir)
	if err != nil {
		return fmt.Errorf("trial %d: %w", t.Index, err)
	}
	if result.Outcome == scenarios.Skipped {
		return os.RemoveAll(result.Evidence)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.results
	s.Seconds, s.CPUSeconds = round(time.Since(h.began).Seconds()), round(cpuSeconds()-h.cpuBefore)
	if err = count(result); s.Failed == 0 || result.Outcome != scenarios.Passed || time.Since(h.saved) > savePeriod {
		err = errors.Join(err, h.save())
	}
	h.ShowProgress(s)
	return err
}

// countFirst adds the result of a trial's first run to the summary. An inconclusive trial is queued for a second run,
// and only that run counts towards the coverage of faults and status reasons.
func (h *hunter) countFirst(t trial.Trial, ordinal int, result scenarios.Result) error {
	s := h.results
	s.Trials, h.progress.Ran = s.Trials+1, h.progress.Ran+1
	if result.Outcome != scenarios.Inconclusive {
		return h.count(t, ordinal, result)
	}
	u, err := h.undecided(t, 1, result)
	s.Inconclusive, s.FirstInconclusive = s.Inconclusive+1, s.FirstInconclusive+1
	s.Note(u)
	s.NoteFirst(u)
	h.progress.Again = append(h.progress.Again, summary.Begun{Trial: t.Index, Ordinal: ordinal})
	return err
}

// count adds a trial's final result to the summary.
func (h *hunter) count(t trial.Trial, ordinal int, result scenarios.Result) (err error) {
	s, one := h.results, summary.Count{Trials: 1}
	switch result.Outcome {
	case scenarios.Passed:
		s.Passed++
	case scenarios.Inconclusive:
		var u summary.Undecided
		u, err = h.undecided(t, 2, result)
		s.Inconclusive++
		s.Note(u)
	case scenarios.Failed:
		s.Failed, one.Failed = s.Failed+1, 1
		f := summary.Failure{Seed: t.Seed, Trial: t.Index, Ordinal: ordinal, Cause: result.Cause, OriginalSteps: len(t.Script().Steps)}
		err = h.keep(&f, t.Script(), result)
		s.Failures = append(s.Failures, f)
		h.Log(fmt.Sprintf("Trial %d failed: %s", t.Index, f.Cause))
	}
	for _, m := range t.Pairs(result.Steps) {
		s.CountPair(m.Operation, faultName(m), one)
	}
	reached := map[string]int{}
	for _, reason := range result.Reasons {
		reached[reason] = 1
	}
	s.Reach(reached)
	return err
}

// faultName returns the name under which the summary counts a pair's fault, which is "none" if there was no fault.
func faultName(m trial.Pair) string { return cmp.Or(m.Fault, "none") }
