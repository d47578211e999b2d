// Package faults has the Gherkin steps that break pods, nodes, volumes, the network and the operator, and those that
// time such faults and end them.
package faults

import (
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return slices.Concat(podSteps(), powerSteps(), operatorSteps(), faultSteps(), apiSteps(), adviceSteps(), timingSteps())
}

// state holds what this package's Gherkin steps remember within one scenario.
type state struct {
	// crashes returns how often the operator has crashed. It is set when the operator is told to crash after each
	// write.
	crashes func() int
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }
