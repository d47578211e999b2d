package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

var (
	tagTerm  = regexp.MustCompile(`^\s*~?@?[^\s@~,&()]+\s*$`)
	position = regexp.MustCompile(`(?m)^\((\d+):\d+\): `)
)

func checkTags(expression string) error {
	for term := range strings.SplitSeq(strings.ReplaceAll(expression, "&&", ","), ",") {
		if expression != "" && !tagTerm.MatchString(term) {
			return fmt.Errorf(`the tags %q cannot be read: write "@a,@b" for either, "@a && @b" for both, and "~@a" for not`, expression)
		}
	}
	return nil
}

// compile finds every mistake of a file that can be found without running it. Each names the file and the line.
func compile(source Source, newID func() string) (map[string]place, []*messages.Pickle, error) {
	document, err := gherkin.ParseGherkinDocument(bytes.NewReader(source.Content), newID)
	if err != nil {
		text := strings.TrimPrefix(err.Error(), "Parser errors:\n")
		if !position.MatchString(text) {
			return nil, nil, fmt.Errorf("%s: %w", source.Name, err)
		}
		return nil, nil, errors.New(position.ReplaceAllString(text, strings.ReplaceAll(source.Name, "$", "$$")+":$1: "))
	}
	if document.Feature == nil {
		return nil, nil, fmt.Errorf("%s:1: the file has no Feature", source.Name)
	}
	places, problems := outline(document.Feature)
	pickles := gherkin.Pickles(*document, source.Name, newID)
	for _, pickle := range pickles {
		for _, step := range pickle.Steps {
			if why := checkStep(step); why != "" {
				problems = append(problems, fmt.Sprintf("%d: %s", places[step.AstNodeIds[0]].line, why))
			}
		}
	}
	var errs []error
	for i, problem := range problems {
		if slices.Index(problems, problem) == i {
			errs = append(errs, fmt.Errorf("%s:%s", source.Name, problem))
		}
	}
	return places, pickles, errors.Join(errs...)
}

// place is where a scenario or a step stands in its file.
type place struct {
	line    int64
	keyword string
}

// outline gives the places by ID. Gherkin takes a misspelt first step for a description, and a scenario without
// steps for one that passes, so those are problems.
func outline(feature *messages.Feature) (places map[string]place, problems []string) {
	places = map[string]place{}
	visit := func(background *messages.Background, scenario *messages.Scenario) {
		var all []*messages.Step
		var description string
		var at int64
		if background != nil {
			all, description, at = background.Steps, background.Description, background.Location.Line
		}
		if scenario != nil {
			all, description, at = scenario.Steps, scenario.Description, scenario.Location.Line
			places[scenario.Id] = place{line: at}
			if len(all) == 0 {
				problems = append(problems, fmt.Sprintf("%d: the scenario has no steps", at))
			}
		}
		for line := range strings.Lines(description) {
			if keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " "); find(rest) != nil {
				problems = append(problems, fmt.Sprintf("%d: %q below this line is no keyword: begin a step with Given, When, Then, And or But", at, keyword))
			}
		}
		for _, step := range all {
			places[step.Id] = place{step.Location.Line, step.Keyword}
		}
	}
	for _, child := range feature.Children {
		visit(child.Background, child.Scenario)
		if child.Rule != nil {
			for _, inner := range child.Rule.Children {
				visit(inner.Background, inner.Scenario)
			}
		}
	}
	return places, problems
}

func checkStep(step *messages.PickleStep) string {
	known := find(step.Text)
	switch {
	case known == nil:
		return fmt.Sprintf("unknown step: %s\n  the nearest is: %s", step.Text, nearest(step.Text))
	case known.DocString && (step.Argument == nil || step.Argument.DocString == nil):
		return `this step needs YAML below it, between two lines of """`
	case !known.DocString && step.Argument != nil:
		return "this step takes no table or text below it"
	}
	return ""
}

func find(text string) *steps.Step {
	all := steps.All()
	if i := slices.IndexFunc(all, func(s steps.Step) bool { return s.Pattern.MatchString(text) }); i >= 0 {
		return &all[i]
	}
	return nil
}

// nearest goes by the share of letter pairs that a text has in common with each example.
func nearest(text string) string {
	pairs := func(s string) map[string]bool {
		set := map[string]bool{}
		for i := range len(s) - 1 {
			set[strings.ToLower(s[i:i+2])] = true
		}
		return set
	}
	var best string
	top, typed := -1.0, pairs(text)
	for _, step := range steps.All() {
		known, shared := pairs(step.Example), 0
		for pair := range known {
			if typed[pair] {
				shared++
			}
		}
		if score := float64(shared) / float64(len(known)+len(typed)); score > top {
			best, top = step.Example, score
		}
	}
	return best
}

// setupOf is what a scenario's steps ask of its world. unserved is the first step that the provider cannot serve.
func setupOf(pickle *messages.Pickle, provider world.Provider) (setup world.Setup, unserved string) {
	for _, step := range pickle.Steps {
		known := find(step.Text)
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
