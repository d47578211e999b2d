package scenarios

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	messages "github.com/cucumber/messages/go/v34"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
)

type cucumberHeading struct {
	ID          string        `json:"id"`
	Keyword     string        `json:"keyword"`
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Line        int64         `json:"line"`
	Tags        []cucumberTag `json:"tags,omitempty"`
}

type cucumberFeature struct {
	URI string `json:"uri"`
	cucumberHeading
	Comments []cucumberComment `json:"comments,omitempty"`
	Elements []cucumberElement `json:"elements"`
}

type cucumberElement struct {
	cucumberHeading
	Type  string         `json:"type"`
	Steps []cucumberStep `json:"steps"`
}

type cucumberTag struct {
	Name string `json:"name"`
	Line int64  `json:"line"`
}

type cucumberComment struct {
	Value string `json:"value"`
	Line  int64  `json:"line"`
}

type cucumberStep struct {
	Keyword   string             `json:"keyword"`
	Name      string             `json:"name"`
	Line      int64              `json:"line"`
	DocString *cucumberDocString `json:"doc_string,omitempty"`
	Match     cucumberMatch      `json:"match"`
	Result    cucumberResult     `json:"result"`
	Output    []string           `json:"output,omitempty"`
}

type cucumberDocString struct {
	Value       string `json:"value"`
	ContentType string `json:"content_type"`
	Line        int64  `json:"line"`
}

type cucumberMatch struct {
	Location string `json:"location"`
}

type cucumberResult struct {
	Status   string        `json:"status"`
	Error    string        `json:"error_message,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
}

func cucumberReport(features [][]record) ([]byte, error) {
	all := []cucumberFeature{}
	for _, records := range features {
		document := records[0].scenario.Document
		written := document.Feature
		feature := cucumberFeature{URI: records[0].File, cucumberHeading: cucumberHeading{
			ID: cucumberID(written.Name), Keyword: written.Keyword, Name: written.Name, Description: written.Description,
			Line: written.Location.Line, Tags: cucumberTags(written.Tags),
		}}
		for _, comment := range document.Comments {
			feature.Comments = append(feature.Comments, cucumberComment{strings.TrimSpace(comment.Text), comment.Location.Line})
		}
		for _, r := range records {
			feature.Elements = append(feature.Elements, cucumberElement{cucumberHeadingOf(r.scenario), "scenario", cucumberSteps(r)})
		}
		all = append(all, feature)
	}
	text, err := json.MarshalIndent(all, "", "    ")
	return append(text, '\n'), err
}

func cucumberHeadingOf(s *feature.Scenario) cucumberHeading {
	d := s.Definition
	heading := cucumberHeading{
		ID: cucumberID(s.Document.Feature.Name + ";" + s.Name), Keyword: d.Keyword, Name: s.Name, Description: d.Description,
		Line: s.Location.Line, Tags: cucumberTags(slices.Concat(d.FeatureTags, d.RuleTags, d.Tags)),
	}
	for _, examples := range d.Examples {
		if i := slices.IndexFunc(examples.TableBody, func(row *messages.TableRow) bool { return row.Id == s.AstNodeIds[1] }); i >= 0 {
			// Cucumber counts rows from one, and the first row holds the column names.
			heading.ID += fmt.Sprintf(";%s;%d", cucumberID(examples.Name), i+2)
			heading.Tags = append(heading.Tags, cucumberTags(examples.Tags)...)
		}
	}
	return heading
}

// cucumberSteps converts a scenario's Gherkin steps for Cucumber's JSON. That format has outcomes only for steps, so
// the scenario's outcome goes on the last step that ran, or on the first if none did. It has no status for
// inconclusive, so "pending" is used.
func cucumberSteps(r record) []cucumberStep {
	var all []cucumberStep
	last := 0
	for i, result := range r.steps {
		written, filled := r.scenario.Definition.Step(i), r.scenario.Steps[i]
		step := cucumberStep{
			Keyword: written.Keyword, Name: filled.Text, Line: written.Location.Line,
			Match: cucumberMatch{fmt.Sprintf("%s:%d", r.File, written.Location.Line)}, Result: cucumberResult{Status: string(Skipped)},
		}
		if written.DocString != nil {
			block := filled.Argument.DocString
			step.DocString = &cucumberDocString{block.Content, strings.TrimSpace(block.MediaType), written.DocString.Location.Line}
		}
		switch result.state {
		case stepPassed:
			step.Result.Status = string(Passed)
		case stepMissed:
			step.Output = []string{"The fault found no target."}
		}
		if result.state != stepNotRun {
			last, step.Result.Duration = i, result.duration
		}
		all = append(all, step)
	}
	if r.First != nil {
		all[last].Output = append(all[last].Output, r.Explain())
	}
	if r.Outcome != Passed {
		all[last].Result.Status, all[last].Result.Error = string(r.Outcome), r.Explain()
	}
	if r.Outcome == Inconclusive {
		all[last].Result.Status = "pending"
	}
	return all
}

func cucumberTags(tags []*messages.Tag) (all []cucumberTag) {
	for _, tag := range tags {
		all = append(all, cucumberTag{tag.Name, tag.Location.Line})
	}
	return all
}

func cucumberID(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "-") }
