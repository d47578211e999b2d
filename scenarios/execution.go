package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cucumber/godog"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/promises"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// cleanUpTimeout limits the time for saving a scenario's logs and cleaning up. Both also run after an interrupt.
const cleanUpTimeout = 5 * time.Minute

// execution is one run of one scenario while it is in progress.
type execution struct {
	record
	scene       *scene.Scene
	world       world.World
	evidenceDir string
}

// runScenario runs a scenario once, on a simulated or real Kubernetes cluster that it gets from worlds and then
// releases.
func runScenario(ctx context.Context, s *feature.Scenario, worlds world.Provider, evidenceDir string) record {
	t := &execution{scene: &scene.Scene{}, evidenceDir: evidenceDir, record: record{
		Result: Result{File: s.Uri, Line: s.Definition.Location.Line, Name: s.Name}, scenario: s, steps: make([]stepResult, len(s.Steps)),
	}}
	setup, unserved := s.Setup(worlds)
	if unserved != "" || ctx.Err() != nil {
		t.Outcome, t.Detail = Skipped, cmp.Or(unserved, interrupted)
		return t.record
	}
	began := time.Now()
	var err error
	if t.world, err = worlds.Open(ctx, setup); err != nil {
		t.setOutcome(ctx, notOpened(err))
		return t.record
	}
	shared := t.world.Shared()
	if shared {
		began = time.Now() // The time spent waiting for other scenarios does not count.
	}
	t.setOutcome(ctx, t.perform(ctx))
	t.Duration, t.Steps, t.Reasons = time.Since(began), t.scene.Taken(), t.scene.Reasons()
	if worlds.Lacks(world.Staging) == "" {
		t.Journal = t.world.Journal()
	}
	if t.cleanUp(ctx); !shared {
		t.Duration = time.Since(began)
	}
	return t.record
}

// notOpened wraps an error from setting up a scenario's Kubernetes cluster. It marks the error as inconclusive, since
// the operator has not been asked to do anything yet.
func notOpened(err error) error {
	return fmt.Errorf("%w: the world could not be opened: %w", invariant.ErrInconclusive, err)
}

func (t *execution) perform(ctx context.Context) error {
	if err := t.scene.Open(ctx, t.world); err != nil {
		return notOpened(err)
	}
	if err := t.runSteps(ctx); err != nil {
		return err
	}
	return promises.Check(t.scene)
}

// runSteps runs the scenario's Gherkin steps with godog. Each scenario gets its own godog suite, because a suite holds
// on to every handler that it has run, and so to the scenario's state and simulator, until it ends. godog accepts only
// feature text and not parsed steps, so it is given a placeholder for each step, which a hook replaces.
func (t *execution) runSteps(ctx context.Context) (failure error) {
	next := 0
	var began time.Time
	initialize := func(sc *godog.ScenarioContext) {
		for _, step := range steps.All() {
			sc.Step(step.Pattern, step.Handler(t.scene))
		}
		sc.StepContext().Before(func(stepCtx context.Context, blank *godog.Step) (context.Context, error) {
			if failure != nil {
				return stepCtx, nil
			}
			step := t.scenario.Steps[next]
			blank.Text, blank.Argument, began = step.Text, step.Argument, time.Now()
			failure = ctx.Err()
			return stepCtx, failure
		})
		sc.StepContext().After(func(stepCtx context.Context, _ *godog.Step, _ godog.StepResultStatus, err error) (context.Context, error) {
			if failure == nil {
				t.steps[next] = stepResult{t.stateOf(next, err), time.Since(began)}
				failure, next = err, next+1
			}
			return stepCtx, nil
		})
	}
	blanks := "Feature:\nScenario:\n" + strings.Repeat("* blank\n", len(t.steps))
	godog.TestSuite{ScenarioInitializer: initialize, Options: &godog.Options{
		Format: "progress", Output: io.Discard, NoColors: true, Strict: true,
		FeatureContents: []godog.Feature{{Name: "blanks.feature", Contents: []byte(blanks)}},
	}}.Run()
	if failure == nil && next < len(t.steps) {
		return fmt.Errorf("%w: godog ran %d of %d steps", invariant.ErrInconclusive, next, len(t.steps))
	}
	return failure
}

func (t *execution) stateOf(step int, err error) stepState {
	switch taken := t.scene.Taken(); {
	case err != nil:
		return stepStopped
	case step >= len(taken) || taken[step].NotRun:
		return stepNotRun
	case taken[step].Missed:
		return stepMissed
	}
	return stepPassed
}

// setOutcome sets the outcome from the scenario's error. After an interrupt the outcome is Skipped, since a check may have been
// cut short.
func (t *execution) setOutcome(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
		t.Outcome, t.Detail = Skipped, interrupted
		return
	case err == nil:
		t.Outcome = Passed
		return
	case errors.Is(err, invariant.ErrInconclusive):
		t.Outcome, t.Detail = Inconclusive, err.Error()
	default:
		t.Outcome, t.Detail, t.Cause = Failed, err.Error(), promises.Cause(err)
	}
	if i := slices.IndexFunc(t.steps, func(s stepResult) bool { return s.state == stepStopped }); i >= 0 {
		if t.Detail = t.scenario.Sentence(i) + "\n" + t.Detail; t.Outcome == Failed {
			t.Cause = cmp.Or(t.Cause, "failed step: "+t.scenario.Steps[i].Text)
		}
	}
}

// cleanUp saves the logs of a run that did not pass, removes what the scenario made, and releases its Kubernetes
// cluster. An error here turns a pass into a failure or an inconclusive run. Otherwise it is only added to Detail.
func (t *execution) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	noteError := func(what string, err error) {
		if err == nil {
			return
		}
		if err = fmt.Errorf("%s: %w", what, err); t.Outcome == Passed {
			t.setOutcome(context.WithoutCancel(ctx), err)
		} else {
			t.Detail += "\n" + err.Error()
		}
	}
	noteError("not all evidence was saved", t.saveEvidence(ctx))
	passed := t.Outcome == Passed
	if noteError("the scenario could not be cleaned up", t.scene.Close(ctx)); passed {
		noteError("not all evidence was saved", t.saveEvidence(ctx))
	}
	noteError("the world could not be closed", t.world.Close())
}

// saveEvidence saves logs, events and objects in a new folder, if the run has failed or is inconclusive.
func (t *execution) saveEvidence(ctx context.Context) (err error) {
	if t.Outcome != Failed && t.Outcome != Inconclusive {
		return nil
	}
	t.Timeline = t.scene.Timeline(t.Journal)
	prefix := "holdfast-failure-"
	if t.Outcome == Inconclusive {
		prefix = "holdfast-inconclusive-"
	}
	if t.Evidence, err = os.MkdirTemp(t.evidenceDir, prefix); err != nil {
		return err
	}
	t.Detail += "\nlogs, events and objects are in " + t.Evidence
	return t.scene.SaveEvidence(ctx, t.Evidence)
}
