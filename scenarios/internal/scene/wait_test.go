package scene

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/load"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// loaded makes the scene measure a machine on which work takes the given multiple of its normal time.
func loaded(s *Scene, times time.Duration) {
	s.Measure = func() load.Sample { return load.Sample{Took: times * time.Second, Ideal: time.Second} }
}

func TestATimeOutIsInconclusiveOnlyOnAMachineThatIsTooBusy(t *testing.T) {
	s := &Scene{Ctx: t.Context(), Recorder: recorder.New(t.Context(), nil, world.Pace{})}
	wrong := errors.New("wrong")
	wait := func(found error) func() error {
		return func() error {
			defer func(timeout time.Duration) { s.Pace.Timeout = timeout }(s.Pace.Timeout)
			s.Pace.Timeout = -1
			return s.Eventually("something", func() error { return found })
		}
	}
	for name, c := range map[string]struct {
		step     func() error
		timesOut bool
	}{
		"a wait":                 {wait(wrong), true},
		"a call":                 {func() error { return fmt.Errorf("put: %w", context.DeadlineExceeded) }, true},
		"a wrong answer":         {func() error { return wrong }, false},
		"a wait that cannot end": {wait(PermanentError{Err: wrong}), false},
	} {
		for _, times := range []time.Duration{4, 20} {
			loaded(s, times)
			if err := s.RunStep(false, c.step); err == nil || errors.Is(err, invariant.ErrInconclusive) != (c.timesOut && times == 20) {
				t.Errorf("%s, with work %d times as slow, gives %v", name, times, err)
			}
		}
	}
}
