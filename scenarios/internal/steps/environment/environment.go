// Package environment has the Gherkin steps that set up what surrounds a cluster: storage classes, quotas, DNS and
// other objects.
package environment

import (
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return environmentSteps()
}

// state holds the storage classes that the scenario has created.
type state struct {
	// classes maps the name that a feature uses to the real name, which is unique to the scenario.
	classes map[string]string
}

func stateOf(s *scene.Scene) *state {
	st := scene.State[state](s)
	if st.classes == nil {
		st.classes = map[string]string{}
	}
	return st
}
