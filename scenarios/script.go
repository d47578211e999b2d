package scenarios

import (
	"context"
	"fmt"
	"strings"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Script is one scenario as a plain list of Gherkin steps, with its Background and its row of Examples filled in. It is
// for programs that generate or modify scenarios.
type Script struct {
	// File and Line say where the scenario is written. They are empty for a script that a program has composed.
	File string
	Line int64
	Name string
	// Steps are the Gherkin steps without keywords such as Given. Any lines after a step's first are its YAML doc
	// string.
	Steps []string
}

// Scripts lists the scenarios that the tags select. The tags are as in [Options].
func Scripts(sources []Source, tags string) ([]Script, error) {
	suite, err := Compile(sources, tags)
	return suite.Scripts(), err
}

// Scripts lists the suite's scenarios.
func (suite Suite) Scripts() (scripts []Script) {
	for _, s := range suite.scenarios {
		scripts = append(scripts, scriptOf(s))
	}
	return scripts
}

func scriptOf(s *feature.Scenario) Script {
	script := Script{File: s.Uri, Line: s.Definition.Location.Line, Name: s.Name}
	for _, step := range s.Steps {
		text := step.Text
		if step.Argument != nil && step.Argument.DocString != nil {
			text += "\n" + step.Argument.DocString.Content
		}
		script.Steps = append(script.Steps, text)
	}
	return script
}

// Feature returns the text of a feature file that holds the script, with the remarks as comments at its top.
func (s Script) Feature(remarks ...string) []byte {
	var text []byte
	for line := range strings.Lines(strings.Join(remarks, "\n")) {
		text = fmt.Appendln(text, strings.TrimSpace("# "+line))
	}
	text = fmt.Appendf(text, "Feature: %s\n\n  Scenario: %[1]s\n", strings.Join(strings.Fields(s.Name), " "))
	keyword := "Given"
	for _, step := range s.Steps {
		sentence, block, hasBlock := strings.Cut(step, "\n")
		text, keyword = fmt.Appendf(text, "    %s %s\n", keyword, sentence), "And"
		if hasBlock {
			const quotes, indent = `"""`, "\n      "
			block = strings.NewReplacer(quotes, `\"\"\"`, "\n", indent).Replace(block)
			text = fmt.Appendln(text, indent[1:]+quotes+indent+block+indent+quotes)
		}
	}
	return text
}

// Run runs the script exactly once, on a Kubernetes cluster from worlds, and saves logs below evidenceDir if it fails
// or is inconclusive. It may be called from many goroutines, and returns an error only for a script that is not valid.
func (s Script) Run(ctx context.Context, worlds world.Provider, evidenceDir string) (Result, error) {
	suite, err := Compile([]Source{{Name: "script.feature", Content: s.Feature()}}, "")
	if err != nil {
		return Result{}, err
	}
	return runScenario(ctx, suite.scenarios[0], worlds, evidenceDir).Result, nil
}
