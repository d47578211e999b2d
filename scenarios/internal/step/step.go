// Package step defines a Gherkin step: a sentence that a feature file may use, and the Go function that carries it out.
// The steps themselves are in the packages below scenarios/internal/steps.
package step

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Subject is a group of related Gherkin steps, such as those about backups. A subject that needs to remember something
// from one step to the next keeps it in [scene.State].
type Subject interface {
	// Steps returns the Gherkin steps of this group. It is called once in a process, and all scenarios share the
	// result.
	Steps() []Step
}

// Step defines one Gherkin step, which is a sentence that a feature file may use.
type Step struct {
	// Topic is the heading under which `holdfast-chaos steps` lists the Example.
	Topic, Example string
	Pattern        *regexp.Regexp
	// Needs lists the capabilities that the step requires, such as access to nodes. A scenario is skipped on a
	// Kubernetes cluster that lacks one.
	Needs []world.Need
	// DocString is true if the step takes a block of YAML.
	DocString bool
	// Prepare, if set, configures the scenario's simulator before it starts. args are the pattern's capture groups.
	Prepare func(setup *world.Setup, args []string)

	run          reflect.Value
	needsCluster bool
}

// New defines a Gherkin step. run is a function that takes a *scene.Scene and then one parameter for each capture group
// of the pattern, and returns an error. If the example ends in a colon, run's last parameter is a *godog.DocString.
func New(pattern, example string, run any, needs ...world.Need) Step {
	return Step{
		Pattern: regexp.MustCompile("^" + pattern + "$"), Example: example, run: reflect.ValueOf(run), Needs: needs,
		DocString: example[len(example)-1] == ':',
	}
}

// Topic puts Gherkin steps under a heading. If needsCluster is true, they fail unless an earlier step has created an
// etcd cluster.
func Topic(title string, needsCluster bool, steps ...Step) []Step {
	for i := range steps {
		steps[i].Topic, steps[i].needsCluster = title, needsCluster
	}
	return steps
}

// Handler returns the function that godog calls, with the pattern's capture groups, to run the step in the scenario s.
func (st Step) Handler(s *scene.Scene) any {
	kind := st.run.Type()
	ins := slices.Collect(kind.Ins())[1:]
	return reflect.MakeFunc(reflect.FuncOf(ins, slices.Collect(kind.Outs()), false), func(args []reflect.Value) []reflect.Value {
		err := s.RunStep(st.needsCluster, func() error {
			err, _ := st.run.Call(append([]reflect.Value{reflect.ValueOf(s)}, args...))[0].Interface().(error)
			return err
		})
		return []reflect.Value{reflect.ValueOf(&err).Elem()}
	}).Interface()
}
