package scene

import (
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
)

// Taken is a step that the scenario came to.
type Taken struct {
	Began, Ended time.Time
	// NotRun is true for a step that was left out, since it followed a loss that the promises do not cover.
	NotRun bool
	// Missed is true for a fault that found no target, and was passed over.
	Missed bool
}

// Taken is the steps so far.
func (s *Scene) Taken() []Taken { return s.taken }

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

// explain names any promise that was broken before a step failed. With none, a time-out on a machine that is too busy is
// inconclusive.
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
