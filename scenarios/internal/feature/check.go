package feature

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"
)

// maxProblems is the largest number of mistakes that are reported for one file.
const maxProblems = 50

var (
	tagTerm  = regexp.MustCompile(`^\s*~?@?[^\s@~,&()]+\s*$`)
	position = regexp.MustCompile(`^\((\d+):\d+\): `)
)

// CheckTags checks the syntax of an expression that selects scenarios by their tags.
func CheckTags(expression string) error {
	for term := range strings.SplitSeq(strings.ReplaceAll(expression, "&&", ","), ",") {
		if expression != "" && !tagTerm.MatchString(term) {
			return fmt.Errorf(`the tags %q cannot be read: write "@a,@b" for either, "@a && @b" for both, and "~@a" for not`, expression)
		}
	}
	return nil
}

// checker collects the mistakes in one file that can be found without running it. Each is reported with the file and the
// line.
type checker struct {
	file     string
	known    Vocabulary
	lines    []string
	dialect  *gherkin.Dialect
	problems []string
	// faulty holds the line numbers of the Gherkin steps already reported, so that a step of a Scenario Outline is not
	// reported again for each row of examples.
	faulty map[int64]bool
}

func (c *checker) full() bool { return len(c.problems) >= maxProblems }

func (c *checker) problem(line int64, format string, args ...any) {
	if !c.full() {
		c.problems = append(c.problems, fmt.Sprintf("%s:%d: ", c.file, line)+fmt.Sprintf(format, args...))
	}
}

func (c *checker) err() error {
	if len(c.problems) == 0 {
		return nil
	}
	text := strings.Join(c.problems, "\n")
	if c.full() {
		text += fmt.Sprintf("\n%s: only the first %d mistakes are named", c.file, maxProblems)
	}
	return errors.New(text)
}

// Compile parses one feature file and returns its scenarios. It adds their size to spent, and fails if that exceeds the
// limits of a run.
func Compile(file string, content []byte, known Vocabulary, spent *Budget) ([]*Scenario, error) {
	c := &checker{file: file, known: known, lines: strings.Split(string(content), "\n"), faulty: map[int64]bool{}}
	newID := (&messages.Incrementing{}).NewId
	document := c.parse(content, newID)
	if document == nil {
		return nil, c.err()
	}
	c.dialect = gherkin.DialectsBuiltin().GetDialect(document.Feature.Language)
	definitions := c.definitions(document.Feature)
	for _, d := range definitions {
		if err := spent.spend(d); err != nil {
			return nil, errors.Join(c.err(), fmt.Errorf("%s:%d: %w", file, d.Location.Line, err))
		}
	}
	byID := map[string]*Definition{}
	for _, d := range definitions {
		byID[d.Id] = d
	}
	var all []*Scenario
	for _, pickle := range gherkin.Pickles(*document, file, newID) {
		s := &Scenario{Pickle: pickle, Document: document, Definition: byID[pickle.AstNodeIds[0]], known: known}
		for i, step := range pickle.Steps {
			c.checkStep(s.Definition.Step(i).Location.Line, step)
		}
		all = append(all, s)
	}
	return all, c.err()
}

// parse returns the Gherkin document. It records a problem and returns nil if the file is not a valid feature.
func (c *checker) parse(content []byte, newID func() string) *messages.GherkinDocument {
	if c.checkLines(); len(c.problems) > 0 {
		return nil
	}
	document, err := gherkin.ParseGherkinDocument(bytes.NewReader(content), newID)
	if err != nil {
		for line := range strings.SplitSeq(strings.TrimPrefix(err.Error(), "Parser errors:\n"), "\n") {
			if c.full() {
				break
			}
			place := c.file + ": "
			if found := position.FindStringSubmatch(line); found != nil {
				place, line = c.file+":"+found[1]+": ", line[len(found[0]):]
			}
			c.problems = append(c.problems, place+line)
		}
		return nil
	}
	if document.Feature == nil {
		c.problem(1, "the file has no Feature")
		return nil
	}
	return document
}

// definitions returns the scenarios and outlines of a feature. It records a problem for any feature, rule or scenario
// that is empty, since that would pass without testing anything.
func (c *checker) definitions(feature *messages.Feature) (all []*Definition) {
	visit := func(inherited *Definition, background *messages.Background, written *messages.Scenario) {
		if background != nil {
			c.checkDescription(background.Location, background.Description)
			inherited.backgrounds = append(slices.Clip(inherited.backgrounds), background)
		}
		if written != nil {
			c.checkScenario(written)
			d := *inherited
			d.Scenario = written
			all = append(all, &d)
		}
	}
	c.checkDescription(feature.Location, feature.Description)
	outer := Definition{FeatureTags: feature.Tags}
	for _, child := range feature.Children {
		visit(&outer, child.Background, child.Scenario)
		if rule := child.Rule; rule != nil {
			c.checkDescription(rule.Location, rule.Description)
			inner, before := outer, len(all)
			inner.RuleTags = rule.Tags
			for _, child := range rule.Children {
				visit(&inner, child.Background, child.Scenario)
			}
			if len(all) == before {
				c.problem(rule.Location.Line, "the rule has no scenario")
			}
		}
	}
	if len(all) == 0 {
		c.problem(feature.Location.Line, "the feature has no scenario")
	}
	return all
}

func (c *checker) checkScenario(written *messages.Scenario) {
	c.checkDescription(written.Location, written.Description)
	if len(written.Steps) == 0 {
		c.problem(written.Location.Line, "the scenario has no steps")
	}
	if len(written.Examples) == 0 && slices.Contains(c.dialect.ScenarioOutlineKeywords(), written.Keyword) {
		c.problem(written.Location.Line, "the outline has no Examples")
	}
	for _, examples := range written.Examples {
		c.checkDescription(examples.Location, examples.Description)
		if len(examples.TableBody) == 0 {
			c.problem(examples.Location.Line, "the examples have no rows: write a table with a row of names, and a row for each scenario")
		}
	}
}

func (c *checker) checkStep(line int64, step *messages.PickleStep) {
	if c.full() || c.faulty[line] {
		return
	}
	switch known := c.known.Find(step.Text); {
	case known == nil:
		c.problem(line, "unknown step: %.300s\n  the nearest is: %s", step.Text, c.known.nearest(step.Text))
	case known.DocString && (step.Argument == nil || step.Argument.DocString == nil):
		c.problem(line, `this step needs YAML below it, between two lines of """`)
	case !known.DocString && step.Argument != nil:
		c.problem(line, "this step takes no table or text below it")
	default:
		return
	}
	c.faulty[line] = true
}
