package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/testbed"
)

const (
	// firstRuns is the number of clean runs before any fault, and laterRuns that of those before a difference is believed.
	firstRuns, laterRuns = 3, 3
	// stagger is the time between the starts of two clean runs, so that what an operator derives from the clock differs.
	stagger = 1100 * time.Millisecond
)

// clean is the clean runs of one scenario.
type clean struct {
	steps []string
	later sync.Once

	mu   sync.Mutex
	runs []*play.Run
	// failed is a clean run that has not passed, if any.
	failed     *play.Run
	references map[int]state.Reference
	slowest    time.Duration
	// patient has the checkpoints whose reference includes a patient run.
	patient map[int]bool
}

func keyOf(steps []string) string { return strings.Join(steps, "\x00") }

// once returns the result of f for a key, and calls f only for the first who asks.
func once[T any](results *sync.Map, key string, f func() T) T {
	result, _ := results.LoadOrStore(key, sync.OnceValue(f))
	return result.(func() T)()
}

// clean returns the clean runs of a scenario that has no fault.
func (e *Explorer) clean(ctx context.Context, steps []string) *clean {
	return once(&e.cleanRuns, keyOf(steps), func() *clean {
		c := &clean{steps: steps, references: map[int]state.Reference{}, patient: map[int]bool{}}
		e.addRuns(ctx, c, firstRuns)
		return c
	})
}

func (e *Explorer) addRuns(ctx context.Context, c *clean, count int) {
	together(count, func(i int) {
		testbed.Await(ctx, time.Duration(i)*stagger, func() bool { return false })
		run := e.play(ctx, c.steps, play.Options{})
		c.mu.Lock()
		defer c.mu.Unlock()
		if run.Err != nil || run.Failed() {
			// A failure says more than a run that came to no verdict.
			if c.failed == nil || c.failed.Err != nil {
				c.failed = run
			}
			return
		}
		c.runs, c.slowest = append(c.runs, run), max(c.slowest, run.Slowest)
		for checkpoint, snapshot := range run.Checkpoints {
			c.references[checkpoint] = append(c.references[checkpoint], snapshot)
		}
	})
}

func (c *clean) failure() *play.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

func (c *clean) passed() []*play.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.runs)
}

func (c *clean) first() *play.Run { return c.passed()[0] }

// strengthen adds clean runs to a judge before a difference at a checkpoint is believed. A few more may disagree on a
// field that has only a few values. And one is patient, since the operator may do by a timer what a fault has made it do
// at once.
func (e *Explorer) strengthen(ctx context.Context, j judge, checkpoint int) error {
	errs := make([]error, 2*len(j))
	together(len(errs), func(i int) {
		c := j[i/2]
		if i%2 == 0 {
			c.later.Do(func() { e.addRuns(ctx, c, laterRuns) })
			errs[i] = whyNot(c.failure())
			return
		}
		steps := c.steps
		if actions := c.first().Actions; checkpoint < len(actions) {
			steps = steps[:actions[checkpoint]]
		}
		run := once(&e.patientRuns, keyOf(steps), func() *play.Run { return e.play(ctx, steps, play.Options{Patient: true}) })
		c.mu.Lock()
		defer c.mu.Unlock()
		if errs[i] = whyNot(run); errs[i] == nil && !c.patient[checkpoint] {
			c.references[checkpoint], c.patient[checkpoint] = append(c.references[checkpoint], run.Checkpoints[checkpoint]), true
		}
	})
	return errors.Join(errs...)
}

// whyNot returns an error for a clean run that has not passed. The run may be nil.
func whyNot(run *play.Run) error {
	switch {
	case run == nil:
	case run.Err != nil:
		return fmt.Errorf("%w: %w", errNoReference, run.Err)
	case run.Failed():
		return fmt.Errorf("%w: %v", errNoReference, run.Differences[0])
	}
	return nil
}

// judge is a [play.Judge] with the clean runs of each of a scenario's clean forms.
type judge []*clean

// Compare returns the differences from the first form, for the objects that differ from every form.
func (j judge) Compare(checkpoint int, s state.Snapshot) []state.Difference {
	all := j[0].compare(checkpoint, s)
	for _, c := range j[1:] {
		others := c.compare(checkpoint, s)
		all = slices.DeleteFunc(all, func(d state.Difference) bool {
			return !slices.ContainsFunc(others, func(other state.Difference) bool { return other.Subject == d.Subject })
		})
	}
	return all
}

func (c *clean) compare(checkpoint int, s state.Snapshot) []state.Difference {
	c.mu.Lock()
	reference := c.references[checkpoint]
	c.mu.Unlock()
	return reference.Compare(s)
}

func (j judge) Learn(checkpoint int, s state.Snapshot) {
	for _, c := range j {
		c.mu.Lock()
		c.references[checkpoint] = append(c.references[checkpoint], s)
		c.mu.Unlock()
	}
}

func (j judge) Slowest() time.Duration {
	j[0].mu.Lock()
	defer j[0].mu.Unlock()
	return j[0].slowest
}
