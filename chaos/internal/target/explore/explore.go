// Package explore runs faulted scenarios on a target and judges them by their clean runs. A hunt does so for every plan
// of a set of scenarios, and then shrinks and replays what has failed.
package explore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

// waitingRuns is how many times the concurrency may be alive at once. A run that only waits out its timeout needs memory
// but no CPU, so another starts in its place.
const waitingRuns = 4

// Explorer runs scenarios on one target. It makes the clean runs of each only once, and is safe for concurrent use.
type Explorer struct {
	*play.Player
	// evidenceDir holds the evidence of the runs that have not passed.
	evidenceDir    string
	alive, working chan struct{}
	// cleanRuns holds a func() *clean for each scenario, and patientRuns a func() *play.Run, by their steps.
	cleanRuns, patientRuns sync.Map
}

// New returns an explorer that keeps so many runs at work, and their evidence below a folder.
func New(player *play.Player, concurrency int, evidenceDir string) *Explorer {
	return &Explorer{Player: player, evidenceDir: evidenceDir, alive: make(chan struct{}, waitingRuns*concurrency), working: make(chan struct{}, concurrency)}
}

// play runs a scenario once it is its turn, which it first tells to each of begun.
func (e *Explorer) play(ctx context.Context, steps []string, o play.Options, begun ...func()) *play.Run {
	e.alive <- struct{}{}
	defer func() { <-e.alive }()
	e.working <- struct{}{}
	o.EvidenceDir, o.Waiting = e.evidenceDir, sync.OnceFunc(func() { <-e.working })
	defer o.Waiting()
	for _, tell := range begun {
		tell()
	}
	if err := ctx.Err(); err != nil {
		return &play.Run{Steps: steps, Err: err}
	}
	return e.Play(ctx, steps, o)
}

// trial is a faulted run with what it was compared with.
type trial struct {
	*play.Run
	// clean is a clean run of the same scenario. It is nil if that has not passed, and Run is then the clean run itself.
	clean *play.Run
}

// errNoReference marks a faulted scenario that cannot be judged, since a clean form of it does not pass.
var errNoReference = errors.New("without its fault the scenario does not pass")

// attempt says how to try a faulted scenario.
type attempt struct {
	// confirm has a difference count only once more clean runs have failed to explain it.
	confirm bool
	// begun, if set, is called when the faulted run has its turn, or when it must first wait for other clean runs.
	begun func()
}

// try runs a faulted scenario once.
func (e *Explorer) try(ctx context.Context, steps []string, a attempt) trial {
	if a.begun == nil {
		a.begun = func() {}
	}
	defer a.begun()
	var j judge
	for i, form := range e.CleanForms(steps) {
		if i > 0 {
			a.begun()
		}
		c := e.clean(ctx, form)
		if failed := c.failure(); failed != nil {
			return trial{Run: failed}
		}
		j = append(j, c)
	}
	for {
		t := trial{Run: e.play(ctx, steps, play.Options{Judge: j}, a.begun), clean: j[0].first()}
		if t.Failed() && len(t.Marks) == 0 {
			t.Err = fmt.Errorf("it failed before any fault, though the clean runs passed: %v", t.Differences[0])
		}
		if !t.Failed() || !a.confirm || t.Differences[0].Check == state.Panic {
			return t
		}
		checkpoint := len(t.Actions)
		if err := e.strengthen(ctx, j, checkpoint); err != nil {
			t.Err = err
			return t
		}
		t.Differences = slices.DeleteFunc(t.Differences, func(d state.Difference) bool { return d.Check.Compares() })
		if t.Differences = state.Sort(append(t.Differences, j.Compare(checkpoint, t.Checkpoints[checkpoint])...)); t.Failed() {
			return t
		}
		// The run was cut short for no reason. The next one has a better reference, and does not stop at the same difference.
		discard(t.Run)
	}
}

// discard removes the evidence of a run that will not be reported.
func discard(r *play.Run) {
	if r.Evidence != "" {
		_ = os.RemoveAll(r.Evidence) // What is left goes with the explorer's folder.
	}
}

// together calls f for each index up to n at once, and waits for all.
func together(n int, f func(int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}
