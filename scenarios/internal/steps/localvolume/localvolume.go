// Package localvolume has the Gherkin steps about a LocalVolumeSet, and the directories on nodes that it offers as
// volumes.
package localvolume

import (
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return volumeSetSteps()
}

// state holds the real names of the LocalVolumeSet that was created last, which Gherkin steps call "the set", and of
// its StorageClass.
type state struct {
	set, class string
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }
