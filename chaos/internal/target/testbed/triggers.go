package testbed

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/sim"
)

// Moment names one of the operator's writes that are still to come.
type Moment struct {
	// Write is as [state.Entry.Write] or [state.Entry.AnyWrite] gives it.
	Write string
	// Number counts, from 1, the writes of that name from now on.
	Number int
}

// String gives the moment as a Gherkin step names it.
func (m Moment) String() string {
	if m.Number == 1 {
		return fmt.Sprintf(`its write "%s"`, m.Write)
	}
	return fmt.Sprintf(`its write "%s" number %d`, m.Write, m.Number)
}

// Mark is something that a fault has done.
type Mark struct {
	At   time.Time
	Text string
}

// faults is the state of a bed's faults, which its mu guards.
type faults struct {
	triggers []*trigger
	marks    []Mark
	// lasting counts the faults that must end before the cluster can be judged.
	lasting int
	// err is what kept a fault from being carried out.
	err error
	// noted is the resource version of a stale view to come.
	noted uint64
	// relisting has the resources whose watches have expired, and when.
	relisting map[schema.GroupResource]time.Time
	// stalledPod is the pod of a leader that has stalled, and wake lets its write go on.
	stalledPod string
	wake       chan struct{}
}

// trigger carries out a fault at a moment.
type trigger struct {
	Moment
	// Exactly one of before and after is set. They are called with no lock held, in the request's goroutine.
	before func(sim.Change)
	after  func(sim.Change) (loseResponse bool)
	seen   int
	fired  bool
}

// arm returns a function that reports whether the trigger has fired.
func (b *Bed) arm(t *trigger) (fired func() bool) {
	defer b.lock()()
	b.faults.triggers = append(b.faults.triggers, t)
	return func() bool {
		defer b.lock()()
		return t.fired
	}
}

// due returns the triggers that a change sets off, just before it is stored or once it has been.
func (b *Bed) due(c sim.Change, stored bool) (due []*trigger) {
	defer b.lock()()
	waiting := slices.DeleteFunc(slices.Clone(b.faults.triggers), func(t *trigger) bool { return t.fired })
	if len(waiting) == 0 || b.authorOf(c) != state.Operator {
		return nil
	}
	e, compared := b.tracker.Describe(c, state.Operator)
	for _, t := range waiting {
		if !compared || e.Idle() || t.Write != e.Write() && t.Write != e.AnyWrite() {
			continue
		}
		if t.seen+1 >= t.Number && stored == (t.after != nil) {
			t.fired, due = true, append(due, t)
		}
		if stored {
			t.seen++
		}
	}
	return due
}

func (b *Bed) beforeChange(c sim.Change) {
	for _, t := range b.due(c, false) {
		t.before(c)
	}
}

func (b *Bed) afterChange(c sim.Change) (loseResponse bool) {
	for _, t := range b.due(c, true) {
		loseResponse = t.after(c) || loseResponse
	}
	return loseResponse
}

// mark records what a fault does, and runs change with the lock held.
func (b *Bed) mark(text string, change func()) {
	defer b.lock()()
	b.active = time.Now()
	if b.faults.marks = append(b.faults.marks, Mark{b.active, text}); change != nil {
		change()
	}
}

func (b *Bed) fail(what string, err error) {
	defer b.lock()()
	if err != nil && b.ctx.Err() == nil {
		b.faults.err = errors.Join(b.faults.err, fmt.Errorf("%s: %w", what, err))
	}
}

// Marks returns what the faults have done so far.
func (b *Bed) Marks() []Mark {
	defer b.lock()()
	return slices.Clip(b.faults.marks)
}

// Err returns what has kept a fault from being carried out.
func (b *Bed) Err() error {
	defer b.lock()()
	return b.faults.err
}

// Lagging reports whether a fault still keeps changes from the operator, and will end by itself.
func (b *Bed) Lagging() bool {
	defer b.lock()()
	return b.faults.lasting > 0
}

// Recovered says that the cluster has come to rest after a fault, so that deletions of new objects count again.
func (b *Bed) Recovered() {
	defer b.lock()()
	b.tracker.Spare = false
}
