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

// Definition is a Scenario or Scenario Outline as it is written, with the backgrounds and tags that it inherits.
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

// Step returns the step at index i, counting the steps of the backgrounds first.
func (d *Definition) Step(i int) *messages.Step {
	for _, background := range d.backgrounds {
		if i < len(background.Steps) {
			return background.Steps[i]
		}
		i -= len(background.Steps)
	}
	return d.Steps[i]
}

// Scenario is one runnable scenario: a definition with one row of its examples filled in.
type Scenario struct {
	*messages.Pickle
	Document   *messages.GherkinDocument
	Definition *Definition
	BuiltIn    bool

	known Vocabulary
}

// Sentence returns the text of step i with its keyword.
func (s *Scenario) Sentence(i int) string { return s.Definition.Step(i).Keyword + s.Steps[i].Text }

// Tagged reports whether the scenario has a tag, which is given with its @.
func (s *Scenario) Tagged(name string) bool {
	return slices.ContainsFunc(s.Tags, func(tag *messages.PickleTag) bool { return tag.Name == name })
}

// Selected reports whether the scenario matches an expression such as "@a,@b && ~@c". An empty one matches all.
func (s *Scenario) Selected(tags string) bool {
	holds := func(term string) bool {
		name, negated := strings.CutPrefix(strings.TrimSpace(term), "~")
		return negated != s.Tagged("@"+strings.TrimPrefix(name, "@"))
	}
	return tags == "" || slices.ContainsFunc(strings.Split(tags, ","), func(either string) bool {
		return !slices.ContainsFunc(strings.Split(either, "&&"), func(term string) bool { return !holds(term) })
	})
}

// Setup returns what the scenario's Gherkin steps require of the Kubernetes cluster that they run on. If provider
// cannot offer something, unserved names the first step that needs it, and the reason.
func (s *Scenario) Setup(provider world.Provider) (setup world.Setup, unserved string) {
	for _, step := range s.Steps {
		known := s.known.Find(step.Text)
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
