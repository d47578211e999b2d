package scene

import (
	"context"
	"errors"
	"fmt"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/load"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"math"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"time"
)

// measurePeriod is the time between two measurements of the machine's load in one wait.
const measurePeriod = 5 * time.Second

// ErrOverloaded marks a time-out that proves nothing, because the machine was too busy.
var ErrOverloaded = errors.New("the machine is too busy for a time-out to mean anything")

// PermanentError wraps an error that more waiting cannot cure. It ends [Scene.Eventually] at once.
type PermanentError struct{ Err error }

func (e PermanentError) Error() string { return e.Err.Error() }

func (e PermanentError) Unwrap() error { return e.Err }

// Expect returns nil if ok is true, and otherwise an error with the formatted message.
func Expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Eventually calls check until it returns nil or a [PermanentError], or until s.Pace.Timeout has passed. Its error says
// what was expected and what was last found. After a time-out on a machine that was too busy, the error also wraps
// [ErrOverloaded].
func (s *Scene) Eventually(expected string, check func() error) error {
	deadline, measured := time.Now().Add(s.Pace.Timeout), time.Now()
	var busy load.Sample
	var meant, slept time.Duration
	var pausedAt time.Time
	backoff := wait.Backoff{Duration: s.Pace.Poll, Factor: 17.0 / 16, Cap: 10 * s.Pace.Poll, Steps: math.MaxInt}
	pause := wait.DelayFunc(func() time.Duration {
		d := backoff.Step()
		meant, pausedAt = meant+d, time.Now()
		return d
	})
	return pause.Until(s.Ctx, true, true, func(context.Context) (bool, error) {
		if !pausedAt.IsZero() {
			slept += time.Since(pausedAt)
		}
		err := check()
		if err == nil {
			return true, nil
		}
		if _, permanent := errors.AsType[PermanentError](err); permanent || time.Now().After(deadline) {
			// The machine also counts as overloaded if the sleeps took twice as long as asked, as when the process was
			// suspended.
			if !permanent && (slept > 2*meant || busy.Add(s.Measure()).Overloaded()) {
				err = fmt.Errorf("%w\n%w", err, ErrOverloaded)
			}
			return false, fmt.Errorf("expected %s\nfound: %w", expected, err)
		}
		if time.Since(measured) > measurePeriod {
			busy, measured = busy.Add(s.Measure()), time.Now()
		}
		return false, nil
	})
}

// Consistently requires check to pass throughout the duration d. Gherkin steps use it to show that something does not
// happen.
func (s *Scene) Consistently(expected string, d time.Duration, check func() error) error {
	end := time.Now().Add(d)
	return s.Eventually(expected, func() error {
		if err := check(); err != nil {
			return PermanentError{Err: err}
		}
		return Expect(time.Now().After(end), "time has not passed")
	})
}

// AwaitGone waits until the API no longer has the object.
func (s *Scene) AwaitGone(o client.Object) error {
	return s.Eventually(o.GetName()+" to be gone", func() error {
		err := s.Kube.Get(s.Ctx, client.ObjectKeyFromObject(o), o)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("it is there, with the finalizers %v", o.GetFinalizers()))
	})
}

// OverloadExplains reports whether err is a time-out, of a wait or of a single call, on a machine that is too busy.
func (s *Scene) OverloadExplains(err error) bool {
	timedOut := errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.DeadlineExceeded
	return errors.Is(err, ErrOverloaded) || timedOut && s.Measure().Overloaded()
}
