package scenarios

import (
	"context"
	"errors"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/promises"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Session runs the Holdfast operator's Gherkin steps one at a time, for a [Target] that has steps of its own between them.
type Session struct{ scene scene.Scene }

// OpenSession begins to record what happens in a world. The session must be closed even if that fails.
func OpenSession(ctx context.Context, w world.World) (*Session, error) {
	s := &Session{}
	return s, s.scene.Open(ctx, w)
}

// Step runs one step, which is written as in a [Script].
func (s *Session) Step(ctx context.Context, text string) error {
	suite, err := Compile([]Source{{Name: "step.feature", Content: Script{Steps: []string{text}}.Feature()}}, "")
	if err != nil {
		return err
	}
	one := execution{scene: &s.scene, record: record{scenario: suite.scenarios[0], steps: make([]stepResult, 1)}}
	return one.runSteps(ctx)
}

// Check checks the operator's promises.
func (s *Session) Check() error { return promises.Check(&s.scene) }

// Close stops the recording and the clients.
func (s *Session) Close(ctx context.Context) error { return s.scene.Close(ctx) }

// IsInconclusive reports whether an error of a session says only that a check could not be made.
func IsInconclusive(err error) bool { return errors.Is(err, invariant.ErrInconclusive) }
