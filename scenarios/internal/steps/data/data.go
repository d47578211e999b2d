// Package data has the Gherkin steps that write to etcd and read from it, as a client of the cluster would.
package data

import (
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Subject registers the Gherkin steps of this package.
type Subject struct{}

// Steps implements [step.Subject].
func (Subject) Steps() []step.Step {
	return slices.Concat(dataSteps(), clientSteps(), largeValueSteps(), diskUsageSteps(), defragmentSteps())
}
