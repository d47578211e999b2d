// Package chaos builds a holdfast-chaos that has Gherkin steps and checks of your own. They serve every command that is
// given a target.
//
//	func main() {
//		chaos.Main(chaos.Extension{Steps: steps, Checks: checks})
//	}
package chaos

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/chaos/internal/cli"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/sim"
)

// Extension is a set of steps and checks. Many scenarios run at once, so their functions must be safe for concurrent use.
type Extension struct {
	Steps  []Step
	Checks []Check
}

// Step defines a Gherkin step. A built-in step with the same wording comes first.
type Step struct {
	// Pattern is a regular expression for the whole sentence after its keyword.
	Pattern string
	// Example is a sentence that matches it, which holdfast-chaos steps lists. If it ends in a colon, the step takes a
	// doc string.
	Example string
	// Waits says that the step changes nothing, and is to be tried until it returns nil or the target's timeout has passed.
	// Any other step is run once, when the cluster is at rest from the steps before it.
	Waits bool
	// Run is given the text of each group of the pattern, and then the doc string if the step takes one.
	Run func(ctx context.Context, s *Scenario, args []string) error
}

// Check is a promise of the operator. It is checked in every run, clean or faulted, once the cluster has come to rest after
// the last step. An error is a finding.
type Check struct {
	Name string
	Run  func(ctx context.Context, s *Scenario) error
}

// Scenario is one run of one scenario.
type Scenario struct {
	// Cluster is the run's own simulator.
	Cluster *sim.Cluster
	// Client acts as the administrator. It knows the built-in kinds, and takes any other as an unstructured object.
	Client client.Client
	// Values is for what steps and checks must remember during the run. It starts empty.
	Values map[string]string
}

type scenarioKey struct{}

func scenarioOf(s *play.Session) *Scenario {
	if s.State[scenarioKey{}] == nil {
		s.State[scenarioKey{}] = &Scenario{Cluster: s.Cluster, Client: s.Client, Values: map[string]string{}}
	}
	return s.State[scenarioKey{}].(*Scenario)
}

// Main runs the command line of holdfast-chaos, and exits. It must be the first call of main, since the simulator
// executes the program again for some containers. It panics on a step whose pattern is malformed or does not match its example.
func Main(extensions ...Extension) {
	simworld.Main()
	var all play.Extension
	for _, e := range extensions {
		for _, step := range e.Steps {
			all.Steps = append(all.Steps, step.definition())
		}
		for _, check := range e.Checks {
			all.Checks = append(all.Checks, play.Check{Name: check.Name, Run: func(ctx context.Context, s *play.Session) error {
				return check.Run(ctx, scenarioOf(s))
			}})
		}
	}
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr, all))
}

func (step Step) definition() play.Step {
	pattern := regexp.MustCompile("^(?:" + step.Pattern + ")$")
	if !pattern.MatchString(step.Example) {
		panic(fmt.Sprintf("chaos.Main: the example %q does not match its pattern %s", step.Example, step.Pattern))
	}
	role := play.Action
	if step.Waits {
		role = play.Wait
	}
	return play.Step{Topic: "Your own", Example: step.Example, Pattern: pattern, Role: role, Run: func(ctx context.Context, s *play.Session, args []string) error {
		return step.Run(ctx, scenarioOf(s), args)
	}}
}
