// Package cluster has the Gherkin steps that create, change and delete an EtcdCluster, and that check its status and
// its pods.
package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return slices.Concat(creationSteps(), changeSteps(), statusSteps(), identitySteps())
}

// state holds what this package's Gherkin steps remember within one scenario.
type state struct {
	// exported is the EtcdCluster as saved by the Gherkin step "the cluster is exported with kubectl get".
	exported *unstructured.Unstructured
	// terminating is the JSON of the EtcdCluster that was deleted last, with a deletion timestamp.
	terminating []byte
	afterCreate []func(*unstructured.Unstructured)
}

func stateOf(s *scene.Scene) *state { return scene.State[state](s) }

// AfterCreate registers a function that is called with each EtcdCluster that a later Gherkin step creates from a spec.
func AfterCreate(s *scene.Scene, hook func(*unstructured.Unstructured)) {
	stateOf(s).afterCreate = append(stateOf(s).afterCreate, hook)
}

// LastDeleted returns the JSON of the EtcdCluster that was deleted last, as it was while terminating, or nil if none was.
func LastDeleted(s *scene.Scene) []byte { return stateOf(s).terminating }
