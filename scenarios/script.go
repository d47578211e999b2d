package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	messages "github.com/cucumber/messages/go/v34"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Script is one scenario with its background and its example filled in, for programs that compose scenarios.
type Script struct {
	// File and Line are where it came from, if from a file.
	File string
	Line int64
	Name string
	// Steps have no keyword. The lines after a step's first are its block of YAML.
	Steps []string
}

// Scripts lists the scenarios of files that have passed [Options.Check]. The tags are as in [Options].
func Scripts(sources []Source, tags string) (scripts []Script, err error) {
	for _, source := range sources {
		places, pickles, compileErr := compile(source, (&messages.Incrementing{}).NewId)
		err = errors.Join(err, compileErr)
		for _, pickle := range pickles {
			if !selected(pickle, tags) {
				continue
			}
			script := Script{File: source.Name, Line: places[pickle.AstNodeIds[0]].line, Name: pickle.Name}
			for _, step := range pickle.Steps {
				text := step.Text
				if step.Argument != nil && step.Argument.DocString != nil {
					text += "\n" + step.Argument.DocString.Content
				}
				script.Steps = append(script.Steps, text)
			}
			scripts = append(scripts, script)
		}
	}
	return scripts, errors.Join(err, checkTags(tags))
}

// selected reads tags as godog does.
func selected(pickle *messages.Pickle, tags string) bool {
	holds := func(term string) bool {
		name, negated := strings.CutPrefix(strings.TrimSpace(term), "~")
		return negated != slices.ContainsFunc(pickle.Tags, func(tag *messages.PickleTag) bool { return tag.Name == "@"+strings.TrimPrefix(name, "@") })
	}
	return tags == "" || slices.ContainsFunc(strings.Split(tags, ","), func(either string) bool {
		return !slices.ContainsFunc(strings.Split(either, "&&"), func(term string) bool { return !holds(term) })
	})
}

// Feature is the text of a file that holds the script, below some remarks.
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

// Run runs the script in a world of its own. It may be called from many goroutines, and returns an error only for a
// script that is not valid.
func (s Script) Run(ctx context.Context, worlds world.Provider, evidenceDir string) (Result, error) {
	results, err := Run(ctx, Options{
		Sources: []Source{{"script.feature", s.Feature()}}, Worlds: worlds, Concurrency: 1, Format: "progress", Output: io.Discard, EvidenceDir: evidenceDir,
	})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}
