package play

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Role says what a step is for, and so when it runs.
type Role int

// These are the roles.
const (
	// Action changes something. It runs once the cluster is at rest from the actions before it.
	Action Role = iota
	// Wait is tried until it returns nil.
	Wait
	// Fault is left out of the clean runs. Like an action, it runs once the cluster is at rest.
	Fault
)

// Step defines one Gherkin step.
type Step struct {
	// Topic is the heading under which the Example is listed. An example that ends in a colon takes a doc string.
	Topic, Example string
	Pattern        *regexp.Regexp
	Role           Role
	// Run is given the pattern's groups, and then the doc string if the step takes one.
	Run func(ctx context.Context, s *Session, args []string) error
}

// Check is made once, when the cluster has come to rest after the last step.
type Check struct {
	Name string
	Run  func(ctx context.Context, s *Session) error
}

// Extension adds steps and checks to the built-in ones.
type Extension struct {
	Steps  []Step
	Checks []Check
}

// BuiltIn returns the steps that know no operator.
func BuiltIn() []Step { return slices.Concat(objectSteps(), waitSteps(), volumeSteps(), faultSteps()) }

func define(role Role, pattern, example string, run func(context.Context, *Session, []string) error) Step {
	return Step{Pattern: regexp.MustCompile("^" + pattern + "$"), Example: example, Role: role, Run: run}
}

func topic(title string, steps ...Step) []Step {
	for i := range steps {
		steps[i].Topic = title
	}
	return steps
}

// find returns the definition of a step, whose text may be followed by the lines of a doc string, and its arguments.
func (p *Player) find(text string) (Step, []string, error) {
	sentence, doc, hasDoc := strings.Cut(text, "\n")
	for _, step := range p.steps {
		if groups := step.Pattern.FindStringSubmatch(sentence); groups != nil {
			if hasDoc {
				groups = append(groups, doc)
			}
			return step, groups[1:], nil
		}
	}
	return Step{}, nil, fmt.Errorf("unknown step: %s", sentence)
}

// RoleOf returns the role of a step of a feature that has been checked.
func (p *Player) RoleOf(text string) Role {
	step, _, _ := p.find(text)
	return step.Role
}
