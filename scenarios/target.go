package scenarios

import (
	"context"
	"regexp"
	"strings"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Target runs scenarios by itself, with Gherkin steps of its own. This package then only checks the feature files and
// writes the reports.
type Target interface {
	// Steps lists the steps that a feature may use. An example that ends in a colon takes a doc string.
	Steps() []Step
	// Run runs one scenario, and may be called from many goroutines. The result's Steps are those that passed, followed
	// by one with no Ended if a step stopped the run. Its logs go in a new folder below evidenceDir.
	Run(ctx context.Context, script Script, evidenceDir string) Result
}

// CompileFor is [Compile] for the steps of a target, on which the suite then runs.
func CompileFor(target Target, sources []Source, tags string) (Suite, error) {
	var known feature.Vocabulary
	for _, s := range target.Steps() {
		pattern, err := regexp.Compile(s.Pattern)
		if err != nil {
			return Suite{}, err
		}
		known = append(known, step.Step{Pattern: pattern, Example: s.Example, DocString: strings.HasSuffix(s.Example, ":")})
	}
	suite, err := compile(sources, tags, known)
	suite.target = target
	return suite, err
}

func runOnTarget(ctx context.Context, s *feature.Scenario, target Target, evidenceDir string) record {
	script := scriptOf(s)
	r := record{scenario: s, steps: make([]stepResult, len(s.Steps))}
	if ctx.Err() == nil {
		r.Result = target.Run(ctx, script, evidenceDir)
	}
	if r.File, r.Line, r.Name = script.File, script.Line, script.Name; ctx.Err() != nil {
		r.Outcome, r.Detail = Skipped, interrupted
	}
	for i, taken := range r.Steps {
		switch {
		case taken.Ended.IsZero():
			r.steps[i].state = stepStopped
		case taken.Missed:
			r.steps[i] = stepResult{stepMissed, taken.Ended.Sub(taken.Began)}
		default:
			r.steps[i] = stepResult{stepPassed, taken.Ended.Sub(taken.Began)}
		}
	}
	return r
}
