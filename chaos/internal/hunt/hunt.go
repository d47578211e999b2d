// Package hunt implements `holdfast-chaos fuzz`. A hunt is one run of that command, and a trial is one random Gherkin
// scenario in it. A hunt runs trials side by side, reruns the inconclusive ones, and then shrinks each failed one, by
// dropping steps for as long as it still fails.
//
// A shard is every Nth trial, so that N machines can share a hunt. A run's evidence is a folder of logs, events and API
// objects.
package hunt

import (
	"context"
	"errors"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// Options say which random scenarios (trials) to run, and for how long.
type Options struct {
	// Run has the seed, the shard, and the kinds of operation and fault to use.
	summary.Run
	// Program is the version of this program.
	Program string
	// Trials is the number of trials in all shards together. If it is zero, trials are started until Duration has passed.
	Trials   int
	Duration time.Duration
	// MaxFailures is the number of failures after which no more trials are started.
	MaxFailures int
	Concurrency int
	// StepTimeout limits how long a Gherkin step waits for the cluster.
	StepTimeout time.Duration
	// ShrinkFor limits the time spent shortening each failed scenario. The result is then run Replays times.
	ShrinkFor time.Duration
	Replays   int
	// Dir is a folder that exists, and whose [Lock] the caller holds.
	Dir string
	// Earlier, if set, is the summary that [Resumable] found in Dir. The run continues from it, and the other options
	// must agree with it.
	Earlier *summary.Summary

	// Play runs one scenario. If that fails or is inconclusive, Play saves its logs in a new folder below evidenceDir.
	Play func(ctx context.Context, script scenarios.Script, evidenceDir string) (scenarios.Result, error)
	// ShowProgress is called with the results so far after each scenario, and Log with a line about each failure. Their
	// calls never overlap.
	ShowProgress func(*summary.Summary)
	Log          func(string)
}

// DefaultConcurrency returns how many scenarios to run in parallel to keep the cores busy. It is several for each core,
// since a scenario mostly waits.
func DefaultConcurrency() int { return min(4*runtime.GOMAXPROCS(0), 64) }

// ReduceGC makes the garbage collector run less often, unless GOGC is set. Simulators make much garbage and keep
// little, so that saves time for little memory.
func ReduceGC() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

type hunter struct {
	Options
	// mu guards all that follows while trials run.
	mu       sync.Mutex
	plan     *trial.Plan
	results  *summary.Summary
	progress *summary.Progress
	saved    time.Time
	// began and cpuBefore are the starting wall time and CPU time. After --resume they are moved back by the time
	// already spent, so that the totals include it.
	began     time.Time
	cpuBefore float64
}

// Run runs the random scenarios that o describes, and keeps the results in o.Dir up to date. It returns the results so
// far even if the context ends.
func Run(ctx context.Context, o Options) (*summary.Summary, error) {
	ReduceGC()
	h := newHunter(o)
	if err := errors.Join(h.removeOrphans(), h.save()); err != nil {
		return h.results, err
	}
	exhausted, err := h.search(ctx)
	if err == nil {
		err = h.runAgain(ctx)
	}
	err = errors.Join(err, h.save())
	for i := range h.results.Failures {
		if f := &h.results.Failures[i]; err == nil && ctx.Err() == nil && !f.Studied {
			err = errors.Join(h.analyze(ctx, f), h.save())
		}
	}
	h.results.Runs[0].Interrupted = ctx.Err() != nil
	h.progress.Unfinished = err != nil || ctx.Err() != nil || !exhausted || len(h.progress.Open)+len(h.progress.Again) > 0
	if err != nil {
		// The error of this save is dropped, since err already reports what went wrong.
		_ = h.save()
	} else if err = h.save(); err != nil {
		h.progress.Unfinished = true
	}
	return h.results, err
}

func newHunter(o Options) *hunter {
	h := &hunter{Options: o, plan: trial.NewPlan(o.Seed, o.Mix, o.StepTimeout), results: o.Earlier}
	if h.results == nil {
		h.results = summary.New(summary.Run{Seed: o.Seed, Shard: o.Shard, Shards: o.Shards, Mix: o.Mix, Progress: &summary.Progress{Next: o.Shard}})
	}
	h.results.Reach(nil)
	run := &h.results.Runs[0]
	run.Plan = &summary.Plan{
		Program: o.Program, Digest: trial.Digest(o.Seed, o.Mix), Trials: o.Trials, Seconds: o.Duration.Seconds(),
		TimeoutSeconds: o.StepTimeout.Seconds(), MaxFailures: o.MaxFailures, ShrinkSeconds: o.ShrinkFor.Seconds(), Replays: o.Replays,
	}
	h.progress, run.Progress.Unfinished, run.Interrupted = run.Progress, true, false
	h.began, h.cpuBefore = time.Now().Add(-time.Duration(h.results.Seconds*float64(time.Second))), cpuSeconds()-h.results.CPUSeconds
	return h
}

func (h *hunter) save() error {
	h.saved = time.Now()
	return report.Write(h.Dir, h.results)
}

func round(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }

// cpuSeconds returns the CPU time used by this process and by those of its children that have ended.
func cpuSeconds() (total float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		if syscall.Getrusage(who, &used) == nil {
			total += time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
		}
	}
	return total
}
