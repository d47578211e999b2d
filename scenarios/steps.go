package scenarios

import (
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Step describes one Gherkin step, which is a sentence that a feature file may use.
type Step struct {
	Topic, Example, Pattern string
	Needs                   []world.Need
}

// Steps lists every Gherkin step that a feature file may use, by topic.
func Steps() []Step {
	var all []Step
	for _, s := range steps.All() {
		all = append(all, Step{Topic: s.Topic, Example: s.Example, Pattern: s.Pattern.String(), Needs: s.Needs})
	}
	return all
}
