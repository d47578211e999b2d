// Package kubectl has the Gherkin steps that run the plugin `kubectl holdfast` and check its result.
package kubectl

import (
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return pluginSteps()
}

// state holds the last run of the kubectl plugin, for a later Gherkin step to check.
type state struct {
	last pluginRun
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }

// LastError returns the error of the last run of the plugin.
func LastError(s *scene.Scene) error { return stateOf(s).last.err }
