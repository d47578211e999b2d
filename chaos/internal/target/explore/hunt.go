package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// HuntOptions say which plans to try, and what to do with a failure.
type HuntOptions struct {
	Faults []plan.Fault
	// Seed fixes the order of the plans. Plans and Duration, unless they are zero, end the hunt before all are tried.
	Seed     int64
	Plans    int
	Duration time.Duration
	// Shard selects one of Shards parts of the plans.
	Shard, Shards int
	// MaxFindings is the number of findings after which no more plans are begun.
	MaxFindings int
	// Shrink bounds the time in which new attempts to shrink a finding are begun.
	Shrink  time.Duration
	Replays int
	// Log and Progress are never called at the same time.
	Log      func(line string)
	Progress func(*findings.Report)
}

// hunt is one hunt in progress.
type hunt struct {
	*Explorer
	HuntOptions
	began time.Time

	mu     sync.Mutex
	report *findings.Report
	// causes has each finding's index in the report, by what its plans have in common. trials has the trial that shows it.
	causes map[string]int
	trials []trial
}

// planned is a plan of a scenario.
type planned struct {
	plan.Plan
	scenario scenarios.Script
}

// Hunt tries the plans of the scenarios. If ctx ends, it returns what it has found so far.
func (e *Explorer) Hunt(ctx context.Context, scripts []scenarios.Script, o HuntOptions) *findings.Report {
	h := &hunt{Explorer: e, HuntOptions: o, began: time.Now(), causes: map[string]int{}}
	h.report = &findings.Report{Version: findings.Version, Target: e.Target.File, Seed: o.Seed, Shard: o.Shard, Shards: o.Shards}
	h.tryAll(ctx, h.selected(h.plan(ctx, scripts)))
	if len(h.trials) > 0 && ctx.Err() == nil {
		h.Log(fmt.Sprintf("Shrinking and replaying what was found: %d in all", len(h.trials)))
	}
	together(len(h.trials), func(i int) { h.study(ctx, &h.report.Findings[i], h.trials[i]) })
	h.report.Seconds, h.report.Interrupted = time.Since(h.began).Seconds(), ctx.Err() != nil
	return h.report
}

// plan makes the clean runs of each scenario, and derives its plans. A scenario that has faults of its own is one plan.
func (h *hunt) plan(ctx context.Context, scripts []scenarios.Script) (all []planned) {
	cleans := make([]*clean, len(scripts))
	together(len(scripts), func(i int) { cleans[i] = h.clean(ctx, h.CleanForms(scripts[i].Steps)[0]) })
	planner := plan.Planner{Faults: h.Faults}
	for i, script := range scripts {
		var plans []plan.Plan
		switch c := cleans[i]; {
		case c.failure() != nil:
			h.record(ctx, planned{plan.Plan{Fault: plan.None, Title: "with no fault", During: script.Name, Steps: c.steps}, script}, trial{Run: c.failure()})
			continue
		case len(c.steps) < len(script.Steps):
			plans = []plan.Plan{{Fault: plan.AsWritten, Title: "with its own faults", During: script.Name, Steps: script.Steps}}
		default:
			plans = planner.Derive(c.passed())
		}
		h.Log(fmt.Sprintf("%s (%s:%d) passes with no fault, in %.0f s, and has %d plans", script.Name, script.File, script.Line, cleans[i].first().Duration.Seconds(), len(plans)))
		if remark := cleans[i].first().Remark; remark != "" {
			h.Log("    " + strings.ReplaceAll(remark, "\n", "\n    "))
		}
		for _, p := range plans {
			all = append(all, planned{p, script})
		}
	}
	h.report.Pruned = planner.Pruned
	return all
}

// selected returns this shard's plans in the seed's order. A plan's shard goes by its own text, since two machines may
// derive slightly different lists.
func (h *hunt) selected(plans []planned) []planned {
	plans = slices.DeleteFunc(plans, func(p planned) bool {
		sum := fnv.New32a()
		_, _ = sum.Write([]byte(keyOf(p.Steps)))
		return int(sum.Sum32()%uint32(h.Shards)) != h.Shard
	})
	h.report.Planned = len(plans)
	rand.New(rand.NewPCG(uint64(h.Seed), 0)).Shuffle(len(plans), func(i, j int) { plans[i], plans[j] = plans[j], plans[i] })
	if h.Plans > 0 {
		plans = plans[:min(len(plans), (h.Plans+h.Shards-1)/h.Shards)]
	}
	return plans
}

// tryAll tries the plans, and then once more each that was inconclusive, when the machine is less busy.
func (h *hunt) tryAll(ctx context.Context, plans []planned) {
	began := time.Now()
	var again []planned
	var running errgroup.Group
	running.SetLimit(2 * cap(h.alive))
	for _, p := range plans {
		// The next plan is chosen only once this one has begun, so that the limits are judged at the last moment.
		begun := make(chan struct{})
		if ctx.Err() != nil || h.reachedLimit(began) {
			break
		}
		running.Go(func() error {
			t := h.try(ctx, p.Steps, attempt{confirm: true, begun: sync.OnceFunc(func() { close(begun) })})
			if t.Err == nil || ctx.Err() != nil || errors.Is(t.Err, errNoReference) {
				h.record(ctx, p, t)
				return nil
			}
			discard(t.Run)
			h.mu.Lock()
			defer h.mu.Unlock()
			again = append(again, p)
			return nil
		})
		<-begun
	}
	_ = running.Wait() // No goroutine returns an error.
	together(len(again), func(i int) { h.record(ctx, again[i], h.try(ctx, again[i].Steps, attempt{confirm: true})) })
}

// reachedLimit reports whether no more plans may begin, and says why in the report.
func (h *hunt) reachedLimit(began time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case len(h.trials) >= h.MaxFindings:
		h.report.Stopped = fmt.Sprintf("No more plans were begun once --max-failures=%d was reached.", h.MaxFindings)
	case h.Duration > 0 && time.Since(began) > h.Duration:
		h.report.Stopped = fmt.Sprintf("No more plans were begun after --duration=%v.", h.Duration)
	}
	return h.report.Stopped != ""
}

func (h *hunt) record(ctx context.Context, p planned, t trial) {
	if t.Err != nil && ctx.Err() != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	result := findings.Plan{Scenario: p.scenario.Name, Fault: string(p.Fault), Title: p.Title, Seconds: t.Duration.Seconds(), Outcome: findings.Passed}
	switch {
	case t.clean == nil && p.Fault != plan.None && t.Failed():
		// Only the form without an overtaken action can fail here. The scenario needs that action, so no operator can miss it.
		result.Outcome, result.Detail = findings.NotReached, whyNot(t.Run).Error()
	case t.Err != nil:
		result.Outcome, result.Detail, result.Evidence = findings.Inconclusive, t.Err.Error(), t.Evidence
		h.Log(fmt.Sprintf("INCONCLUSIVE %s, %s\n    %s", p.scenario.Name, p.Title, strings.ReplaceAll(result.Detail, "\n", "\n    ")))
	case t.Failed():
		result.Outcome, result.Detail, result.Finding = findings.Failed, t.Differences[0].Title(), h.findingFor(p, t)
	case t.Unreached():
		result.Outcome = findings.NotReached
	}
	h.report.Plans = append(h.report.Plans, result)
	h.Progress(h.report)
}

// findingFor returns the name of the finding that a failure belongs to. Failures are one finding if they end with the
// same wrong value. Other harm, such as a deletion, can have many causes, so the fault and the action must be the same too.
func (h *hunt) findingFor(p planned, t trial) string {
	harm := t.Differences[0]
	cause := fmt.Sprint(p.Fault, p.During, harm.Cause())
	if harm.Check == state.Different {
		cause = harm.Cause() + harm.Fields[0].Pattern()
	}
	i, known := h.causes[cause]
	if !known {
		i, h.causes[cause] = len(h.trials), len(h.trials)
		h.trials = append(h.trials, trial{Run: &play.Run{}})
		h.report.Findings = append(h.report.Findings, findings.Finding{Name: fmt.Sprint("finding-", i+1)})
		h.Log(fmt.Sprintf("FAILED %s, %s\n    %s", p.scenario.Name, p.Title, harm.Title()))
	}
	// A finding is shown with the simplest fault that brings it out.
	f := &h.report.Findings[i]
	if f.Plans++; !known || slices.Index(plan.Faults(), p.Fault) < slices.Index(plan.Faults(), plan.Fault(f.Fault)) {
		f.Fault, f.Scenario, h.trials[i], t = string(p.Fault), p.scenario.Name, t, h.trials[i]
	}
	discard(t.Run)
	return f.Name
}

// study shrinks a failure, replays it, and fills in its finding.
func (h *hunt) study(ctx context.Context, f *findings.Finding, first trial) {
	f.OriginalSteps = len(first.Steps)
	t := first
	if t.clean != nil && h.Shrink > 0 {
		t = h.shrink(ctx, t, time.Now().Add(h.Shrink))
	}
	f.Reproduced, f.Replays = h.replay(ctx, t)
	if f.Reproduced == 0 && f.Replays > 0 && t.Run != first.Run {
		t = first // The shorter scenario has failed only by luck.
		f.Reproduced, f.Replays = h.replay(ctx, t)
	}
	f.Describe(t.Run, cmp.Or(t.clean, &play.Run{}))
}

// replay counts the runs of a trial's steps that fail in the same way, and those that come to a verdict.
func (h *hunt) replay(ctx context.Context, t trial) (reproduced, replays int) {
	if t.clean == nil {
		// The scenario fails with no fault, and its other clean runs are its replays.
		passed := len(h.clean(ctx, t.Steps).passed())
		return firstRuns - passed, firstRuns
	}
	again := make([]trial, h.Replays)
	together(len(again), func(i int) { again[i] = h.try(ctx, t.Steps, attempt{confirm: true}) })
	for _, other := range again {
		if other.Err == nil {
			replays++
		}
		if other.failsLike(t) {
			reproduced++
		}
	}
	return reproduced, replays
}
