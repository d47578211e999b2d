// Package play runs one scenario on a target. It has the Gherkin steps that know no operator.
//
// A scenario alternates between actions and checkpoints. Before each action, and after the last step, the cluster must
// come to rest. A clean run records what it then holds, and a faulted run waits until it holds the same.
package play

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/testbed"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// ErrInconclusive marks an error that says nothing of the operator.
var ErrInconclusive = errors.New("inconclusive")

// Player runs scenarios on one target, any number at once.
type Player struct {
	Target *target.Target
	steps  []Step
	checks []Check
}

// NewPlayer returns a player of the built-in steps and those of the extensions.
func NewPlayer(t *target.Target, extensions ...Extension) *Player {
	p := &Player{Target: t, steps: BuiltIn()}
	for _, e := range extensions {
		p.steps, p.checks = append(p.steps, e.Steps...), append(p.checks, e.Checks...)
	}
	return p
}

// Steps lists the steps that a feature may use.
func (p *Player) Steps() (all []scenarios.Step) {
	for _, s := range p.steps {
		all = append(all, scenarios.Step{Topic: s.Topic, Example: s.Example, Pattern: s.Pattern.String()})
	}
	return all
}

// Judge compares a run with the clean runs of its scenario. A checkpoint's number is that of the actions before it.
type Judge interface {
	Compare(checkpoint int, s state.Snapshot) []state.Difference
	// Learn adds what a run holds at a checkpoint that it has reached before any fault.
	Learn(checkpoint int, s state.Snapshot)
	// Slowest returns the longest time that a clean run has waited for a step or for rest.
	Slowest() time.Duration
}

// Options say how to run a scenario.
type Options struct {
	// Judge is nil for a clean run.
	Judge Judge
	// Patient has a clean run wait out the target's timeout before its last snapshot, for an operator that acts late.
	Patient bool
	// EvidenceDir gets a new folder for a run that does not pass. Empty means the system's temp dir.
	EvidenceDir string
	// Waiting, if set, is called when the run has come to rest in a wrong state, and only waits for its timeout.
	Waiting func()
}

// Run is the record of one run.
type Run struct {
	Steps []string
	// Taken has the steps that were begun. One that stopped the run has no end.
	Taken []scenarios.Taken
	// Actions has the index in Steps of each action that was begun.
	Actions []int
	// Checkpoints has the latest snapshot of each checkpoint, by its number.
	Checkpoints map[int]state.Snapshot
	Entries     []state.Entry
	Marks       []testbed.Mark
	// Watched has the resources that the operator watched. LeaderForLife is set if it can never have two leaders.
	Watched       map[schema.GroupResource]bool
	LeaderForLife bool
	// Remark is set if the operator has logged an error again and again in a clean run.
	Remark string
	// Slowest is the longest wait for a step or for rest.
	Slowest, Duration time.Duration

	// Differences are what went wrong, with the gravest first. Err is set if the run came to no verdict.
	Differences []state.Difference
	Err         error
	// Evidence is the folder with the logs, events and objects of a run that did not pass.
	Evidence string
}

// Failed reports whether something went wrong.
func (r *Run) Failed() bool { return r.Err == nil && len(r.Differences) > 0 }

// Unreached reports whether a fault never struck, since the operator did not make the write that it waited for.
func (r *Run) Unreached() bool {
	return slices.ContainsFunc(r.Taken, func(t scenarios.Taken) bool { return t.Missed })
}

// Play runs the steps on a new simulator.
func (p *Player) Play(ctx context.Context, steps []string, o Options) *Run {
	began := time.Now()
	s := &Session{player: p, options: o, run: &Run{Steps: steps, Checkpoints: map[int]state.Snapshot{}}, State: map[any]any{}, armed: map[int]func() bool{}}
	r := s.run
	if s.Bed, r.Err = testbed.Start(ctx, p.Target); r.Err != nil {
		return r
	}
	if r.Err = s.AwaitOperator(ctx); r.Err == nil {
		s.perform(ctx)
	}
	for i, fired := range s.armed {
		r.Taken[i].Missed = !fired()
	}
	r.Entries, r.Marks, r.Watched, r.LeaderForLife = s.Entries(), s.Marks(), s.Watched(), s.LeaderForLife()
	if o.Judge == nil {
		r.Remark = s.remark()
	}
	if r.Err = errors.Join(r.Err, s.Err(), ctx.Err()); ctx.Err() == nil && (r.Err != nil || r.Failed()) {
		var err error
		if r.Evidence, err = os.MkdirTemp(o.EvidenceDir, "holdfast-evidence-"); err == nil {
			err = s.SaveEvidence(ctx, r.Evidence)
		}
		r.Err = errors.Join(r.Err, err)
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	r.Err, r.Duration = errors.Join(r.Err, s.Close()), time.Since(began)
	return r
}

// Session is the state that the steps of one run share.
type Session struct {
	*testbed.Bed
	// State is for extensions, which key it with types of their own.
	State map[any]any

	player   *Player
	options  Options
	run      *Run
	cleanups []func()
	// disturbed is set if an action or a fault has come after the last checkpoint.
	disturbed bool
	// armed has, by its index, each step that has set a fault for a later write, and tells whether that has struck.
	armed map[int]func() bool
	// expire ends a stalled watch that lasts until a step ends it. It is nil if there is none.
	expire func()
	// written has the files that steps have written, by claim.
	written map[string][]string
	kinds   []kind
}

// Cleanup registers a function to call before the simulator stops.
func (s *Session) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// remark tells of a scenario that may pass only because nothing waits for work that the operator cannot do.
func (s *Session) remark() string {
	const often = 5
	logged := s.Errors(often)
	if len(logged) == 0 {
		return ""
	}
	return "The operator has logged these errors again and again:\n" + strings.Join(logged, "\n") +
		"\nIf they keep it from its work, a hunt will not reach that work. Add a step that waits for it.\nIf it talks to its pods, give their images a program."
}

func (s *Session) stopped() bool { return s.run.Err != nil || len(s.run.Differences) > 0 }

func (s *Session) perform(ctx context.Context) {
	s.disturbed = true
	s.checkpoint(ctx)
	s.Begin()
	for i := 0; i < len(s.run.Steps) && !s.stopped(); i++ {
		s.take(ctx, i)
	}
	if !s.stopped() {
		s.checkpoint(ctx)
	}
	if s.stopped() {
		return
	}
	// A scenario may leave a fault in effect.
	s.endHold()
	if _, s.run.Err = s.wake(ctx); !s.stopped() {
		s.checkpoint(ctx)
	}
	if s.options.Patient && !s.stopped() {
		s.waiting()
		testbed.Await(ctx, s.Target.Timeout, func() bool { return false })
		s.snapshot()
		return
	}
	for _, check := range s.player.checks {
		if !s.stopped() {
			s.report(state.FailedCheck, check.Name, check.Run(ctx, s))
		}
	}
}

func (s *Session) take(ctx context.Context, i int) {
	text := s.run.Steps[i]
	step, args, err := s.player.find(text)
	if s.run.Err = err; err == nil && step.Role != Wait {
		s.checkpoint(ctx)
	}
	if s.stopped() {
		return
	}
	s.run.Taken = append(s.run.Taken, scenarios.Taken{Began: time.Now()})
	switch step.Role {
	case Wait:
		err = s.await(ctx, func() error { return step.Run(ctx, s, args) })
	case Action:
		s.run.Actions, s.disturbed = append(s.run.Actions, i), true
		err = step.Run(ctx, s, args)
	case Fault:
		if err = step.Run(ctx, s, args); err != nil {
			err = fmt.Errorf("%w: %w", ErrInconclusive, err)
		}
	}
	s.run.Slowest = max(s.run.Slowest, time.Since(s.run.Taken[i].Began))
	if err == nil {
		s.run.Taken[i].Ended = time.Now()
		return
	}
	if s.report(state.FailedStep, firstLine(text), fmt.Errorf("%w\n%s", err, s.Hints(ctx))); s.run.Err == nil {
		s.run.Differences = state.Sort(append(s.run.Differences, s.inspect(true)...))
	}
}

func (s *Session) report(check state.Check, subject string, err error) {
	if errors.Is(err, ErrInconclusive) {
		s.run.Err = fmt.Errorf("%s: %w", subject, err)
	} else if err != nil {
		s.run.Differences = append(s.run.Differences, state.Difference{Check: check, Subject: subject, Detail: err.Error()})
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
