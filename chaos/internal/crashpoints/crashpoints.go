// Package crashpoints reruns a Gherkin scenario with a crash of the operator before and after each of its writes to
// Kubernetes or etcd. Each such moment is a crash point. A first run with no crash, the recording, finds the writes.
package crashpoints

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Explorer reruns scenarios with a crash of the operator before and after each of its writes. It remembers these crash
// points from one scenario to the next, so that it tries none twice.
type Explorer struct {
	Concurrency int
	// PerRun is the number of crashes to plan in one rerun of a scenario.
	PerRun int
	// MaxFailures is the number of failures after which no more reruns are started.
	MaxFailures int
	Play        func(context.Context, scenarios.Script) (scenarios.Result, error)
	// Progress is called with the number of the scenario's crash points tried so far. Its calls never overlap.
	Progress func(tried, total int)

	// covered holds the crash points of earlier scenarios, each keyed with the Gherkin steps that led to it.
	covered  map[string]bool
	failures int
}

// Point is a moment at which to crash the operator, just before or after one of its writes. Object names what that
// write changed in the run with no crash.
type Point struct {
	world.CrashPoint
	Object string
}

// String describes the crash point in the words of the Gherkin step that causes the crash.
func (p Point) String() string {
	return fmt.Sprintf("%s its write %q number %d", map[bool]string{false: "before", true: "after"}[p.After], p.Write, p.Number)
}

// Rerun is one run of a scenario in which the operator is to crash at each of Points.
type Rerun struct {
	Script scenarios.Script
	Points []Point
	scenarios.Result
}

// Findings is the result of rerunning one scenario with a crash of the operator at each of its writes.
type Findings struct {
	// Recording is the run with no crash. Unless it passed, no other field is set.
	Recording scenarios.Result
	Writes    int
	// Shared counts the crash points that were skipped, since an earlier scenario reached them by the same Gherkin
	// steps.
	Shared int
	// Survived counts the crash points at which the operator did crash, in a rerun that passed.
	Survived int
	// Unreached are the crash points that a rerun never reached, because the operator made fewer writes of that kind
	// than in the run with no crash.
	Unreached []Point
	// Others are the reruns that did not pass, or that passed only at their second run.
	Others []Rerun
}

// Done reports whether MaxFailures runs have failed, after which no more are started.
func (e *Explorer) Done() bool { return e.failures >= e.MaxFailures }

// Explore runs a scenario once to record the operator's writes, and then reruns it with a crash before and after each.
// An inconclusive run is run once more, alone. It returns the findings so far even if the context ends.
func (e *Explorer) Explore(ctx context.Context, script scenarios.Script) (f Findings, err error) {
	if f.Recording, err = e.Play(ctx, script); err == nil && f.Recording.Outcome == scenarios.Inconclusive {
		f.Recording, err = e.playAgain(ctx, script, f.Recording)
	}
	if err != nil || f.Recording.Outcome != scenarios.Passed {
		if f.Recording.Outcome == scenarios.Failed {
			e.failures++
		}
		return f, err
	}
	points := e.newPoints(script, &f)
	runs, tried := (len(points)+e.PerRun-1)/e.PerRun, 0
	var mu sync.Mutex
	var inconclusive []Rerun
	reruns, together := errgroup.WithContext(ctx)
	reruns.SetLimit(e.Concurrency)
	for first := range runs {
		// Spread the crash points of one rerun far apart, so that the operator has restarted before the next crash.
		rerun := Rerun{Script: script}
		var crashes []string
		for i := first; i < len(points); i += runs {
			rerun.Points, crashes = append(rerun.Points, points[i]), append(crashes, "the operator will crash "+points[i].String())
		}
		rerun.Script.Steps = append(crashes, script.Steps...)
		reruns.Go(func() (err error) {
			mu.Lock()
			done := e.Done()
			mu.Unlock()
			if done {
				return nil
			}
			if rerun.Result, err = e.Play(together, rerun.Script); err != nil || rerun.Outcome == scenarios.Skipped && together.Err() != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if rerun.Outcome == scenarios.Inconclusive {
				inconclusive = append(inconclusive, rerun)
			} else {
				e.count(&f, rerun)
			}
			tried += len(rerun.Points)
			e.Progress(tried, len(points))
			return nil
		})
	}
	err = reruns.Wait()
	for _, rerun := range inconclusive {
		if err == nil && !e.Done() {
			rerun.Result, err = e.playAgain(ctx, rerun.Script, rerun.Result)
		}
		e.count(&f, rerun)
	}
	slices.SortFunc(f.Unreached, func(a, b Point) int { return slices.Index(points, a) - slices.Index(points, b) })
	return f, err
}

func (e *Explorer) playAgain(ctx context.Context, script scenarios.Script, first scenarios.Result) (scenarios.Result, error) {
	second, err := e.Play(ctx, script)
	if err != nil {
		return first, err
	}
	return first.Then(second), nil
}

func (e *Explorer) newPoints(script scenarios.Script, f *Findings) (points []Point) {
	if e.covered == nil {
		e.covered = map[string]bool{}
	}
	for _, entry := range f.Recording.Journal {
		if entry.Crash {
			continue
		}
		f.Writes++
		begun := slices.DeleteFunc(slices.Clone(f.Recording.Steps), func(s scenarios.Taken) bool { return s.Began.After(entry.At) })
		key := fmt.Sprint(entry.Point, strings.Join(script.Steps[:len(begun)], "\n"))
		if e.covered[key] {
			f.Shared += 2
			continue
		}
		e.covered[key] = true
		before := entry.Point
		before.After = false
		points = append(points, Point{before, entry.Object}, Point{entry.Point, entry.Object})
	}
	return points
}

func (e *Explorer) count(f *Findings, rerun Rerun) {
	if rerun.Outcome != scenarios.Passed || rerun.First != nil {
		f.Others = append(f.Others, rerun)
	}
	if rerun.Outcome == scenarios.Failed {
		e.failures++
	}
	if rerun.Outcome != scenarios.Passed {
		return
	}
	for _, p := range rerun.Points {
		if slices.ContainsFunc(rerun.Journal, func(entry world.Entry) bool { return entry.Crash && entry.Point == p.CrashPoint }) {
			f.Survived++
		} else {
			f.Unreached = append(f.Unreached, p)
		}
	}
}
