// Package step defines what a step is: a sentence that a feature may use, and the Go function that carries it out. The
// steps themselves are in the packages below steps.
package step

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Subject is a group of related steps, such as those about backups. A subject that needs to remember something from one
// step to the next keeps it in [scene.State].
type Subject interface {
	// Steps returns the subject's steps. It is called once in a process, and the steps are shared by all scenarios.
	Steps() []Step
}

// Step is one sentence that a feature may use.
type Step struct {
	// Topic is the heading under which `holdfast-chaos steps` lists the Example.
	Topic, Example string
	Pattern        *regexp.Regexp
	// Needs is what the step requires of a world. A scenario is skipped in a world that lacks one of these.
	Needs []world.Need
	// DocString is true if the step takes a block of YAML.
	DocString bool
	// Prepare, if set, configures the scenario's world before it starts. It is given the groups of the pattern.
	Prepare func(setup *world.Setup, args []string)

	run          reflect.Value
	needsCluster bool
}

// New defines a step. run is a function that takes a *scene.Scene and then one parameter for each group of the pattern, and
// returns an error. If the example ends in a colon, its last parameter is a *godog.DocString.
func New(pattern, example string, run any, needs ...world.Need) Step {
	return Step{
		Pattern: regexp.MustCompile("^" + pattern + "$"), Example: example, run: reflect.ValueOf(run), Needs: needs,
		DocString: example[len(example)-1] == ':',
	}
}

// Topic puts steps under a heading. If needsCluster is true, they fail unless an earlier step has created a cluster.
func Topic(title string, needsCluster bool, steps ...Step) []Step {
	for i := range steps {
		steps[i].Topic, steps[i].needsCluster = title, needsCluster
	}
	return steps
}

// Handler binds the step to a scene, and returns the function that godog calls with the groups of the pattern.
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
