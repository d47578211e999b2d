// Package localvolume has the steps about a LocalVolumeSet, and the directories on nodes that it offers as volumes.
package localvolume

import (
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return volumeSetSteps()
}

// state holds the real names of the LocalVolumeSet that was created last, which steps call "the set", and of its class.
type state struct {
	set, class string
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }
