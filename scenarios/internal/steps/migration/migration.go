// Package migration has the Gherkin steps that run a cluster under an older etcd operator, and that check its migration
// to Holdfast. In them, "the old object" is the older operator's EtcdCluster.
package migration

import (
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return slices.Concat(oldClusterSteps(), migrationSteps(), interruptSteps())
}

// state holds the clusters that began under an older operator.
type state struct {
	oldClusters map[*scene.Cluster]*oldCluster
}

func stateOf(s *scene.Scene) *state {
	st := scene.State[state](s)
	if st.oldClusters == nil {
		st.oldClusters = map[*scene.Cluster]*oldCluster{}
	}
	return st
}

// oldClusterOf returns what is known of the current cluster's time under an older operator, or nil if it had none.
func oldClusterOf(s *scene.Scene) *oldCluster { return stateOf(s).oldClusters[s.Cluster] }
