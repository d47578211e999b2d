package scenarios

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// exclusiveNeeds are the capabilities that only the simulator, or only a real cluster, can offer, whatever the flags.
var exclusiveNeeds = []world.Need{world.Staging, world.NodePower, world.FailingWrites, world.Network, world.SlowStart, world.RealUsers, world.RealVersions}

// Suite is a list of scenarios that have been checked for mistakes, in the order of their files.
type Suite struct {
	scenarios []*feature.Scenario
	// target is nil for scenarios of the Holdfast operator in a world.
	target Target
}

// Compile checks every scenario of the sources, and keeps those that the tags select. The tags are as in [Options].
func Compile(sources []Source, tags string) (Suite, error) {
	return compile(sources, tags, steps.All())
}

func compile(sources []Source, tags string, known feature.Vocabulary) (Suite, error) {
	var suite Suite
	var spent feature.Budget
	errs := []error{feature.CheckTags(tags)}
	if len(sources) == 0 {
		errs = append(errs, errors.New("there is no feature to run"))
	}
	for _, source := range sources {
		all, err := feature.Compile(source.Name, source.Content, known, &spent)
		for _, s := range all {
			s.BuiltIn = source.builtIn
		}
		if errs = append(errs, err); errors.Is(err, feature.ErrTooLarge) {
			break
		}
		suite.scenarios = append(suite.scenarios, slices.DeleteFunc(all, func(s *feature.Scenario) bool { return !s.Selected(tags) })...)
	}
	if err := errors.Join(errs...); err != nil {
		return Suite{}, err
	}
	return suite, nil
}

// For returns the suite without the built-in scenarios whose @needs- tag names a capability that worlds can never
// offer. note says how many were left out and why, or is empty. Any other scenario stays, and is skipped at run time if
// a capability is missing.
func (suite Suite) For(worlds world.Provider) (kept Suite, note string) {
	kept.target = suite.target
	counts := map[world.Need]int{}
	for _, s := range suite.scenarios {
		never := func(need world.Need) bool {
			return s.BuiltIn && s.Tagged("@needs-"+string(need)) && worlds.Lacks(need) != ""
		}
		if i := slices.IndexFunc(exclusiveNeeds, never); i >= 0 {
			counts[exclusiveNeeds[i]]++
		} else {
			kept.scenarios = append(kept.scenarios, s)
		}
	}
	if len(counts) > 0 {
		note = fmt.Sprintf("Left out, and not counted: %s that this kind of world can never run\n", plural(len(suite.scenarios)-len(kept.scenarios), "built-in scenario"))
	}
	for _, need := range exclusiveNeeds {
		if counts[need] > 0 {
			note += fmt.Sprintf("    %d with @needs-%s: %s\n", counts[need], need, worlds.Lacks(need))
		}
	}
	return kept, note
}
