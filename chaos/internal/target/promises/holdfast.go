// Package promises has the steps and checks that a target file can ask for by name. There is one set, which is that of
// the Holdfast operator.
package promises

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// For returns the steps and checks that a target asks for, and gives it the images that they need.
func For(t *target.Target) (play.Extension, error) {
	switch t.Promises {
	case "":
		return play.Extension{}, nil
	case "holdfast":
		t.Simulator.Images = append(t.Simulator.Images, simworld.Images("holdfast-agent")...)
		return holdfast(), nil
	}
	return play.Extension{}, fmt.Errorf("%s: promises is %q, and the only ones that are built in are holdfast", t.File, t.Promises)
}

// holdfast has the steps of the operator's own features. Each counts as an action, since most both change and wait.
func holdfast() (e play.Extension) {
	for _, step := range scenarios.Steps() {
		if slices.ContainsFunc(step.Needs, func(need world.Need) bool { return simworld.AttachedLacks(need) != "" }) {
			continue
		}
		e.Steps = append(e.Steps, play.Step{
			Topic: "Holdfast: " + step.Topic, Example: step.Example, Role: play.Action, Pattern: regexp.MustCompile("(" + step.Pattern + ")"),
			Run: func(ctx context.Context, s *play.Session, args []string) error {
				text := args[0]
				if strings.HasSuffix(step.Example, ":") {
					text += "\n" + args[len(args)-1]
				}
				return inSession(ctx, s, func(session *scenarios.Session) error { return session.Step(ctx, text) })
			},
		})
	}
	e.Checks = []play.Check{{Name: "Holdfast's seven promises", Run: func(ctx context.Context, s *play.Session) error {
		return inSession(ctx, s, (*scenarios.Session).Check)
	}}}
	return e
}

type sessionKey struct{}

func inSession(ctx context.Context, s *play.Session, f func(*scenarios.Session) error) (err error) {
	session, open := s.State[sessionKey{}].(*scenarios.Session)
	if !open {
		session, err = scenarios.OpenSession(ctx, simworld.Attach(s.Cluster))
		// What a session leaves behind goes with the simulator.
		s.Cleanup(func() { _ = session.Close(context.WithoutCancel(ctx)) })
		if err != nil {
			return fmt.Errorf("%w: %w", play.ErrInconclusive, err)
		}
		s.State[sessionKey{}] = session
	}
	if err = f(session); scenarios.IsInconclusive(err) {
		return fmt.Errorf("%w: %w", play.ErrInconclusive, err)
	}
	return err
}
