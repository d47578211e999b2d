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

// tidyTimeout bounds the saving of evidence and the clean-up, which also follow an interrupt.
const tidyTimeout = 5 * time.Minute

// trial is one run of one scenario, on its way.
type trial struct {
	record
	scene       *scene.Scene
	world       world.World
	evidenceDir string
}

// play runs a scenario once.
func play(ctx context.Context, s *feature.Scenario, worlds world.Provider, evidenceDir string) record {
	t := &trial{scene: &scene.Scene{}, evidenceDir: evidenceDir, record: record{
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
		t.judge(ctx, notOpened(err))
		return t.record
	}
	shared := t.world.Shared()
	if shared {
		began = time.Now() // It may have waited for its turn.
	}
	t.judge(ctx, t.perform(ctx))
	t.Duration, t.Steps, t.Reasons = time.Since(began), t.scene.Taken(), t.scene.Reasons()
	if worlds.Lacks(world.Staging) == "" {
		t.Journal = t.world.Journal()
	}
	if t.tidy(ctx); !shared {
		t.Duration = time.Since(began)
	}
	return t.record
}

// notOpened is inconclusive, since the operator has not been asked to do anything yet.
func notOpened(err error) error {
	return fmt.Errorf("%w: the world could not be opened: %w", invariant.ErrInconclusive, err)
}

func (t *trial) perform(ctx context.Context) error {
	if err := t.scene.Open(ctx, t.world); err != nil {
		return notOpened(err)
	}
	if err := t.takeSteps(ctx); err != nil {
		return err
	}
	return promises.Check(t.scene)
}

// takeSteps has godog run the steps, in a suite of their own: a suite keeps the handler of every step that it has
// run, and with it the scene and its world, until it ends. godog reads only text, so it is given as many blank steps
// as the scenario has, and a hook fills each in.
func (t *trial) takeSteps(ctx context.Context) (failure error) {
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
		FeatureContents: []godog.Feature{{Name: t.File, Contents: []byte(blanks)}},
	}}.Run()
	if failure == nil && next < len(t.steps) {
		return fmt.Errorf("%w: godog ran %d of %d steps", invariant.ErrInconclusive, next, len(t.steps))
	}
	return failure
}

func (t *trial) stateOf(step int, err error) stepState {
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

// judge gives the outcome. After an interrupt there is none, since it may have cut a check short.
func (t *trial) judge(ctx context.Context, err error) {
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

// tidy saves the evidence and closes the world. What goes wrong here can take a pass away, and changes no other outcome.
func (t *trial) tidy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	mishap := func(what string, err error) {
		if err == nil {
			return
		}
		if err = fmt.Errorf("%s: %w", what, err); t.Outcome == Passed {
			t.judge(context.WithoutCancel(ctx), err)
		} else {
			t.Detail += "\n" + err.Error()
		}
	}
	mishap("not all evidence was saved", t.saveEvidence(ctx))
	passed := t.Outcome == Passed
	if mishap("the scenario could not be cleaned up", t.scene.Close(ctx)); passed {
		mishap("not all evidence was saved", t.saveEvidence(ctx))
	}
	mishap("the world could not be closed", t.world.Close())
}

// saveEvidence does nothing unless the run has failed or is inconclusive.
func (t *trial) saveEvidence(ctx context.Context) (err error) {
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
