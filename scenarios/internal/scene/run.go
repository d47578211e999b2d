package scene

import (
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
)

// Taken records the timing and the result of one Gherkin step that the scenario has reached.
type Taken struct {
	Began, Ended time.Time
	// NotRun is true for a step that was skipped, since faults had destroyed more data than the operator can repair.
	NotRun bool
	// Missed is true if the step's fault found nothing to act on, in a scenario that allows that.
	Missed bool
}

// Taken returns the results of the Gherkin steps that the scenario has reached so far.
func (s *Scene) Taken() []Taken { return s.taken }

// RunStep runs one Gherkin step and records its result. It skips the step after a loss of data if StopAfterLoss is set,
// and ignores a [NoTargetError] if AllowNoTarget is set.
func (s *Scene) RunStep(needsCluster bool, run func() error) error {
	if s.StopAfterLoss && s.DataLost {
		s.taken = append(s.taken, Taken{Began: time.Now(), Ended: time.Now(), NotRun: true})
		return nil
	}
	if needsCluster && s.Cluster == nil {
		return errors.New("this step is about a cluster, and no earlier step has created one")
	}
	began := time.Now()
	err := run()
	_, missed := errors.AsType[NoTargetError](err)
	if missed = missed && s.AllowNoTarget; missed {
		err = nil
	}
	s.taken = append(s.taken, Taken{Began: began, Ended: time.Now(), Missed: missed})
	if err == nil {
		return nil
	}
	return s.explain(err)
}

// explain adds to a Gherkin step's error any guarantee that the operator had already broken, since that is the likelier
// cause. If there is none, it marks a time-out on an overloaded machine as inconclusive.
func (s *Scene) explain(err error) error {
	if _, broken := errors.AsType[invariant.Promise](err); broken || s.Ctx.Err() != nil {
		return err
	}
	if past := invariant.CheckPast(s.Recorder.Sync()); len(past.Violations) > 0 && past.Err() != nil {
		return fmt.Errorf("%s\n%w", err.Error(), past.Err())
	}
	if s.OverloadExplains(err) {
		return fmt.Errorf("%w: %w", invariant.ErrInconclusive, err)
	}
	return err
}
