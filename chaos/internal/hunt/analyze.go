package hunt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// attempts is how often a shortened scenario is run before it counts as not failing. One run is not enough, since a
// seed fixes the Gherkin steps but not the timing of etcd's members.
const attempts = 3

// analyze shortens the failed scenario f by dropping Gherkin steps for as long as it still fails. It then replays the
// result to count how often the failure reproduces.
func (h *hunter) analyze(ctx context.Context, f *summary.Failure) (err error) {
	t := h.plan.Trial(f.Trial)
	if h.ShrinkFor > 0 {
		h.Log(fmt.Sprintf("Shrinking trial %d, for at most %s", t.Index, h.ShrinkFor))
		shrinking, cancel := context.WithTimeout(ctx, h.ShrinkFor)
		defer cancel()
		t.Shrink(func(less trial.Trial) bool {
			if err != nil || shrinking.Err() != nil {
				return false
			}
			var hits int
			_, hits, err = h.replay(shrinking, f, less.Script(), attempts, true)
			return hits > 0
		})
	}
	if err != nil {
		return err
	}
	// Replay the Gherkin steps saved in f. They are the shortest that failed, and may have been found before --resume.
	script := scenarios.Script{Name: t.Script().Name}
	for _, step := range f.Steps {
		script.Steps = append(script.Steps, step.Text)
	}
	f.Replays, f.Reproduced, err = h.replay(ctx, f, script, h.Replays, false)
	f.Feature, f.Studied = feature(*f, script), err == nil && ctx.Err() == nil
	h.Log(fmt.Sprintf("%s: %d steps of %d; it failed again in %d of %d replays", filepath.Join(h.Dir, f.Name()+".feature"), len(f.Steps), f.OriginalSteps, f.Reproduced, f.Replays))
	return err
}

// replay runs script the given number of times, or until it first fails like f if oneIsEnough is true. It returns how
// many runs finished, and how many failed with the same cause as f. Each such run replaces the details saved in f.
func (h *hunter) replay(ctx context.Context, f *summary.Failure, script scenarios.Script, times int, oneIsEnough bool) (runs, hits int, err error) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	var mu sync.Mutex
	var players errgroup.Group
	players.SetLimit(h.Concurrency)
	for range times {
		players.Go(func() error {
			result, err := h.Play(ctx, script, h.Dir)
			if err != nil || result.Outcome == scenarios.Skipped {
				return errors.Join(err, os.RemoveAll(result.Evidence))
			}
			mu.Lock()
			defer mu.Unlock()
			if runs++; result.Outcome != scenarios.Failed || result.Cause != f.Cause {
				return os.RemoveAll(result.Evidence)
			}
			if hits++; oneIsEnough {
				enough()
			}
			return h.keep(f, script, result)
		})
	}
	err = players.Wait()
	return runs, hits, err
}

// keep saves the Gherkin steps and the timeline of a failed run in f, and moves the run's logs to the folder of f.
func (h *hunter) keep(f *summary.Failure, script scenarios.Script, result scenarios.Result) (err error) {
	f.Feature, f.Steps, f.Timeline = feature(*f, script), nil, nil
	var began time.Time
	if len(result.Steps) > 0 {
		began = result.Steps[0].Began
	}
	since := func(at time.Time) float64 { return round(at.Sub(began).Seconds()) }
	for i, text := range script.Steps {
		step := summary.Step{Text: text}
		if step.NotRun = i < len(result.Steps) && result.Steps[i].NotRun; i < len(result.Steps) && !step.NotRun {
			taken := result.Steps[i]
			step.From, step.To, step.Missed = since(taken.Began), max(since(taken.Ended), 0.001), taken.Missed
		}
		f.Steps = append(f.Steps, step)
	}
	for _, span := range result.Timeline {
		f.Timeline = append(f.Timeline, summary.Span{Lane: span.Lane, Text: span.Text, Tone: string(span.Tone), From: since(span.From), To: since(span.To)})
	}
	f.Detail, err = h.keepEvidence(result, f.Name())
	return err
}

func feature(f summary.Failure, script scenarios.Script) string {
	rate := "It has not been replayed."
	if f.Replays > 0 {
		rate = fmt.Sprintf("It failed again in %d of %d replays.", f.Reproduced, f.Replays)
	}
	return string(script.Feature("Found by holdfast-chaos fuzz: "+f.Cause, rate))
}
