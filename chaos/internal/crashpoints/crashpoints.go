// Package crashpoints reruns a scenario with a crash of the operator before and after each of its writes.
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

// Explorer tries the crash points of one scenario after another. It remembers them, so that it tries none twice.
type Explorer struct {
	Concurrency int
	// PerRun is how many points one rerun has.
	PerRun int
	// MaxFailures is the number of failures after which no more reruns are started.
	MaxFailures int
	Play        func(context.Context, scenarios.Script) (scenarios.Result, error)
	// Progress is called with the number of a scenario's points that have been tried. Its calls never overlap.
	Progress func(tried, total int)

	// covered holds the points of earlier scenarios, each with the steps that led to it.
	covered  map[string]bool
	failures int
}

// Point is a crash point, and the object that was written there in the recording.
type Point struct {
	world.CrashPoint
	Object string
}

// String describes the point in the words of the step that causes the crash.
func (p Point) String() string {
	return fmt.Sprintf("%s its write %q number %d", map[bool]string{false: "before", true: "after"}[p.After], p.Write, p.Number)
}

// Rerun is a run of a scenario with crashes at some points.
type Rerun struct {
	Script scenarios.Script
	Points []Point
	scenarios.Result
}

// Findings is the result of exploring one scenario.
type Findings struct {
	// Recording is the run with no crash. Unless it passed, no other field is set.
	Recording scenarios.Result
	Writes    int
	// Shared counts the points that an earlier scenario came to by the same steps. They are not tried again.
	Shared int
	// Survived counts the points that were reached in a rerun that passed.
	Survived int
	// Unreached are points that a rerun did not come to: the operator made fewer such writes than in the recording.
	Unreached []Point
	// Others are the reruns that did not pass, or that passed only at their second run.
	Others []Rerun
}

// Done says whether there have been too many failures to go on.
func (e *Explorer) Done() bool { return e.failures >= e.MaxFailures }

// Explore runs a script once to record the operator's writes, and then again with a crash at each. An inconclusive run is
// run once more, alone. It returns the findings so far even if the context ends.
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
		// The points of one rerun lie far apart, so that the operator is back at work before the next.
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
