package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/testbed"
)

const (
	// aftermath bounds how long a run goes on after a harm that cannot be undone, so that its record shows what followed.
	aftermath = 3 * time.Second
	// stillFor is the time without a change after which a run that waits takes next to no CPU.
	stillFor = 4 * time.Second
	// inspectEvery is the time between two comparisons while the cluster is changing.
	inspectEvery = 250 * time.Millisecond
)

// timeout returns the bound of one wait. A faulted run gets it on top of what the clean runs have needed.
func (s *Session) timeout() time.Duration {
	if s.options.Judge == nil {
		return s.Target.Timeout
	}
	return s.Target.Timeout + s.options.Judge.Slowest()
}

func (s *Session) waiting() {
	if s.options.Waiting != nil {
		s.options.Waiting()
	}
}

// permanent marks an error that more waiting cannot cure.
type permanent struct{ error }

// await calls try until it returns nil or a permanent error, and returns its last error after the timeout.
func (s *Session) await(ctx context.Context, try func() error) (err error) {
	testbed.Await(ctx, s.timeout(), func() bool {
		err = try()
		if _, final := errors.AsType[permanent](err); final || err == nil {
			return true
		}
		if s.Quiet() > stillFor {
			s.waiting()
			time.Sleep(inspectEvery)
		}
		return s.Panic() != ""
	})
	return err
}

// checkpoint waits for the cluster to come to rest, if anything has disturbed it, and records what is wrong with it then.
func (s *Session) checkpoint(ctx context.Context) {
	if !s.disturbed {
		return
	}
	began := time.Now()
	switch {
	case s.expire != nil:
		// The operator does not see all that happens, so it cannot be judged yet.
		testbed.Await(ctx, aftermath, s.Paused)
		return
	case s.options.Judge == nil:
		s.comeToRest(ctx)
	default:
		s.matchCleanRuns(ctx)
	}
	s.disturbed, s.run.Slowest = false, max(s.run.Slowest, time.Since(began))
	s.Recovered()
}

// comeToRest is the checkpoint of a clean run.
func (s *Session) comeToRest(ctx context.Context) {
	var snapshot state.Snapshot
	rested := testbed.Await(ctx, s.Target.Timeout+s.Target.Rest, func() bool {
		if s.Panic() != "" {
			return true
		}
		if s.Quiet() < s.Target.Rest || !s.Paused() {
			return false
		}
		snapshot = s.snapshot()
		return len(snapshot.Terminating()) == 0
	})
	if s.run.Differences = s.inspect(true); !rested && len(s.run.Differences) == 0 {
		if s.run.Differences = append(s.snapshot().Terminating(), s.endlessWrites()...); len(s.run.Differences) == 0 {
			s.run.Err = s.restless(ctx)
		}
	}
}

// matchCleanRuns is the checkpoint of a faulted run. It passes as soon as the cluster is as in the clean runs and has
// paused. Only the timeout shows that a wrong state lasts, since the operator may be waiting to try again.
func (s *Session) matchCleanRuns(ctx context.Context) {
	var wrong []state.Difference
	var inspected time.Time
	final := func() bool { return len(wrong) > 0 && wrong[0].Check.Final() }
	ended := testbed.Await(ctx, s.timeout(), func() bool {
		paused := !s.Lagging() && s.Paused()
		if time.Since(inspected) < inspectEvery && (!paused || len(wrong) > 0) {
			return false
		}
		if wrong, inspected = s.inspect(false), time.Now(); s.Quiet() > stillFor {
			s.waiting()
		}
		return final() || paused && len(wrong) == 0
	})
	if final() {
		testbed.Await(ctx, aftermath, s.Paused)
	}
	if !ended || final() {
		wrong = s.inspect(false)
	}
	switch {
	case len(s.Marks()) == 0 && s.Panic() == "" && s.Paused():
		if len(wrong) > 0 {
			s.options.Judge.Learn(len(s.run.Actions), s.snapshot())
		}
	case !ended && !s.Paused():
		if s.run.Differences = state.Sort(append(wrong, s.endlessWrites()...)); len(s.run.Differences) == 0 {
			s.run.Err = s.restless(ctx)
		}
	default:
		s.run.Differences = wrong
	}
}

// inspect returns what is wrong now. If early is set the cluster need not be at rest, so a clean run is only checked for
// a panic.
func (s *Session) inspect(early bool) (wrong []state.Difference) {
	if judge := s.options.Judge; judge != nil && (!early || len(s.Marks()) > 0) {
		wrong = judge.Compare(len(s.run.Actions), s.snapshot())
	}
	if text := s.Panic(); text != "" {
		wrong = slices.Insert(wrong, 0, state.Difference{Check: state.Panic, Subject: "The operator", Detail: text})
	}
	return wrong
}

func (s *Session) snapshot() state.Snapshot {
	snapshot := s.Snapshot(s.filesOf)
	s.run.Checkpoints[len(s.run.Actions)] = snapshot
	return snapshot
}

// recent returns the changes of the last quarter of the timeout.
func (s *Session) recent() []state.Entry {
	entries, since := s.Entries(), time.Now().Add(-s.Target.Timeout/4)
	first, _ := slices.BinarySearchFunc(entries, since, func(e state.Entry, t time.Time) int { return e.At.Compare(t) })
	return entries[first:]
}

// endlessWrites names the object that the operator has lately written most often, if that is again and again.
func (s *Session) endlessWrites() []state.Difference {
	const often = 3
	counts := map[state.Key]int{}
	var most state.Entry
	for _, e := range s.recent() {
		if e.Author == state.Operator {
			if counts[e.Key]++; counts[e.Key] >= counts[most.Key] {
				most = e
			}
		}
	}
	if counts[most.Key] < often {
		return nil
	}
	detail := fmt.Sprintf("The operator has written it %d times in the last %v. The last write was: %s", counts[most.Key], s.Target.Timeout/4, most.Write())
	for _, f := range most.Fields[:min(len(most.Fields), often)] {
		detail += fmt.Sprintf("\n%s went from %.100q to %.100q", f.Path, f.From, f.To)
	}
	return []state.Difference{state.About(state.EndlessWrites, most.Key, detail)}
}

func (s *Session) restless(ctx context.Context) error {
	why := "the operator is not ready, or does not lead"
	if recent := s.recent(); len(recent) > 0 {
		why = "the latest change was: " + recent[len(recent)-1].Write()
	}
	return fmt.Errorf("the cluster has not come to rest within %v, and %s\n%s", s.timeout(), why, s.Hints(ctx))
}
