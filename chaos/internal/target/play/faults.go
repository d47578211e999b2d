package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/testbed"
)

// These are the wordings of the faults. A moment is as [testbed.Moment] prints it.
const (
	CrashAfter      = "the operator will crash after %s"
	LoseResponse    = "the operator will get an error for %s, which succeeds"
	Crash           = "the operator crashes"
	NoteView        = "the state of the API is noted"
	NoteViewBefore  = "the state of the API will be noted before the operator makes %s"
	RestartStale    = "the operator restarts onto the noted state"
	RestartStaleFor = RestartStale + " of every %s"
	Miss            = "the operator will miss the changes of every %s until the cluster is at rest"
	MissFrom        = "from %s, " + Miss
	StopSeeing      = "the operator stops seeing changes of any %s"
	SeeLatest       = "the operator sees only the latest state"
	StallAt         = "the operator will stall at %s, and a second will take over"
	Wake            = "the stalled operator wakes"
)

func faultSteps() []Step {
	const moment, anyMoment = `its write "([^"]+)"(?: number ([1-9]\d{0,5}))?`, `its write "delete StatefulSet demo"`
	at := func(wording string, arm func(*testbed.Bed, testbed.Moment) func() bool) Step {
		return define(Fault, fmt.Sprintf(wording, moment), fmt.Sprintf(wording, anyMoment), func(_ context.Context, s *Session, args []string) error {
			s.armed[len(s.run.Taken)-1] = arm(s.Bed, momentOf(args))
			return nil
		})
	}
	now := func(wording string, run func(context.Context, *Session) error) Step {
		return define(Fault, wording, wording, func(ctx context.Context, s *Session, _ []string) error { return run(ctx, s) })
	}
	of := func(wording, example string, run func(context.Context, *Session, kind) error) Step {
		return define(Fault, fmt.Sprintf(wording, kindName), fmt.Sprintf(wording, example), func(ctx context.Context, s *Session, args []string) error {
			k, err := s.kindNamed(args[0])
			if err != nil {
				return err
			}
			return run(ctx, s, k)
		})
	}
	return topic("Faults",
		at(CrashAfter, (*testbed.Bed).CrashAfter),
		now(Crash, func(_ context.Context, s *Session) error {
			s.Crash()
			s.disturbed = true
			return nil
		}),
		at(LoseResponse, (*testbed.Bed).LoseResponse),
		now(NoteView, func(_ context.Context, s *Session) error {
			s.NoteView()
			return nil
		}),
		at(NoteViewBefore, (*testbed.Bed).NoteViewBefore),
		now(RestartStale, func(ctx context.Context, s *Session) error { return s.restartStale(ctx) }),
		of(RestartStaleFor, "Database", func(ctx context.Context, s *Session, k kind) error { return s.restartStale(ctx, k.resource) }),
		of(Miss, "Pod", func(_ context.Context, s *Session, k kind) error {
			s.HoldUntilRest(k.Kind, k.resource)
			return nil
		}),
		define(Fault, fmt.Sprintf(MissFrom, moment, kindName), fmt.Sprintf(MissFrom, anyMoment, "Pod"), func(_ context.Context, s *Session, args []string) error {
			k, err := s.kindNamed(args[2])
			if err == nil {
				s.armed[len(s.run.Taken)-1] = s.HoldFrom(momentOf(args), k.Kind, k.resource)
			}
			return err
		}),
		of(StopSeeing, "Database", func(_ context.Context, s *Session, k kind) error {
			if s.expire != nil {
				return errors.New("an earlier step has stopped a watch already")
			}
			s.expire = s.Hold(k.Kind, k.resource)
			return nil
		}),
		now(SeeLatest, func(_ context.Context, s *Session) error {
			s.missedUnless(s.expire != nil)
			s.endHold()
			return nil
		}),
		at(StallAt, (*testbed.Bed).StallAt),
		now(Wake, func(ctx context.Context, s *Session) error {
			woke, err := s.wake(ctx)
			s.missedUnless(woke)
			return err
		}),
	)
}

func momentOf(args []string) testbed.Moment {
	number, _ := strconv.Atoi(cmp.Or(args[1], "1")) // The pattern takes only a number.
	return testbed.Moment{Write: args[0], Number: number}
}

// missedUnless marks the present step as a fault that had nothing to act on.
func (s *Session) missedUnless(struck bool) { s.run.Taken[len(s.run.Taken)-1].Missed = !struck }

func (s *Session) restartStale(ctx context.Context, resources ...schema.GroupResource) error {
	noted, err := s.RestartStale(ctx, resources...)
	s.missedUnless(noted)
	s.disturbed = s.disturbed || noted
	return err
}

func (s *Session) wake(ctx context.Context) (bool, error) {
	woke, err := s.Wake(ctx)
	s.disturbed = s.disturbed || woke
	return woke, err
}

func (s *Session) endHold() {
	if s.expire != nil {
		s.expire()
		s.expire, s.disturbed = nil, true
	}
}

// CleanForms returns the scenarios that a faulted one is compared with. The first is the same without its faults. If
// the operator is kept from seeing an action, the second lacks that action too: an operator that goes by the latest
// state may rightly end as if it had never happened.
func (p *Player) CleanForms(steps []string) [][]string {
	var all, overtaken []string
	blind, unseen := false, -1
	for _, step := range steps {
		switch role := p.RoleOf(step); {
		case role == Fault:
			stops := strings.HasPrefix(step, strings.TrimSuffix(StopSeeing, "%s"))
			if blind = stops || blind && step != SeeLatest; stops {
				unseen = -1
			}
			continue
		case role == Action && blind:
			if unseen >= 0 {
				overtaken[unseen] = RestStep
			}
			unseen = len(overtaken)
		}
		all, overtaken = append(all, step), append(overtaken, step)
	}
	return slices.CompactFunc([][]string{all, overtaken}, slices.Equal)
}
