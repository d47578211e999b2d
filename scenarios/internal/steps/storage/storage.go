// Package storage has the Gherkin steps about claims and volumes, and about the files that members keep on them.
package storage

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return slices.Concat(diskSteps(), claimSteps(), backupToolSteps())
}

// state holds what this package's Gherkin steps remember within one scenario.
type state struct {
	// saved are the objects that the backup tool has copied from the namespace.
	saved []client.Object
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }
