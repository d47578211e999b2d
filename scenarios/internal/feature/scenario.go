// Package feature parses a Gherkin file into scenarios that can be run. It reports every mistake that can be found without
// running them, such as an unknown step or a misspelt heading, with its file and line.
package feature

import (
	"fmt"
	"slices"
	"strings"

	messages "github.com/cucumber/messages/go/v34"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Definition is a scenario or an outline as it is written, with what it inherits.
type Definition struct {
	*messages.Scenario
	backgrounds           []*messages.Background
	FeatureTags, RuleTags []*messages.Tag
}

func (d *Definition) stepCount() int {
	count := len(d.Steps)
	for _, background := range d.backgrounds {
		count += len(background.Steps)
	}
	return count
}

// Step counts from the first step of the first background.
func (d *Definition) Step(i int) *messages.Step {
	for _, background := range d.backgrounds {
		if i < len(background.Steps) {
			return background.Steps[i]
		}
		i -= len(background.Steps)
	}
	return d.Steps[i]
}

// Scenario is what runs: a definition with one row of its examples filled in.
type Scenario struct {
	*messages.Pickle
	Document   *messages.GherkinDocument
	Definition *Definition
	BuiltIn    bool
}

// Sentence is a step with its keyword.
func (s *Scenario) Sentence(i int) string { return s.Definition.Step(i).Keyword + s.Steps[i].Text }

func (s *Scenario) Tagged(name string) bool {
	return slices.ContainsFunc(s.Tags, func(tag *messages.PickleTag) bool { return tag.Name == name })
}

func (s *Scenario) Selected(tags string) bool {
	holds := func(term string) bool {
		name, negated := strings.CutPrefix(strings.TrimSpace(term), "~")
		return negated != s.Tagged("@"+strings.TrimPrefix(name, "@"))
	}
	return tags == "" || slices.ContainsFunc(strings.Split(tags, ","), func(either string) bool {
		return !slices.ContainsFunc(strings.Split(either, "&&"), func(term string) bool { return !holds(term) })
	})
}

// Setup is what the steps ask of a world. unserved is the first step that the provider cannot serve.
func (s *Scenario) Setup(provider world.Provider) (setup world.Setup, unserved string) {
	for _, step := range s.Steps {
		known := FindStep(step.Text)
		if known.Prepare != nil {
			known.Prepare(&setup, known.Pattern.FindStringSubmatch(step.Text)[1:])
		}
		for _, need := range known.Needs {
			if why := provider.Lacks(need); why != "" && unserved == "" {
				unserved = fmt.Sprintf("%s (@needs-%s): %s", step.Text, need, why)
			}
			if !slices.Contains(setup.Needs, need) {
				setup.Needs = append(setup.Needs, need)
			}
		}
	}
	return setup, unserved
}
