package scenarios

import (
	"fmt"
	"io"
	"strings"

	"github.com/cucumber/godog/colors"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Formats are the formats of a report.
func Formats() []string { return []string{"pretty", "progress", "junit", "cucumber"} }

// forPeople are the formats that are written here. godog's own would count a skipped scenario as passed, and put the
// scenarios that run side by side under each other's features.
func forPeople(format string) bool { return format == "pretty" || format == "progress" }

// print writes one scenario that has ended. passed is the number of its steps that did.
func (o Options) print(r Result, steps []string, passed int) {
	paint := map[Outcome]colors.ColorFunc{Passed: colors.Green, Failed: colors.Red, Skipped: colors.Yellow, Inconclusive: colors.Yellow}[r.Outcome]
	out := colors.Uncolored(o.Output)
	if o.Colors {
		out = o.Output
	}
	switch {
	case r.Detail == interrupted:
	case o.Format == "progress":
		fmt.Fprint(out, paint(map[Outcome]string{Passed: ".", Failed: "F", Skipped: "-", Inconclusive: "?"}[r.Outcome]))
	case o.Format == "pretty":
		fmt.Fprintf(out, "%s %s (%s:%d, %.1fs)\n", paint(strings.ToUpper(string(r.Outcome))), r.Name, r.File, r.Line, r.Duration.Seconds())
		for i, step := range steps {
			if i < passed {
				fmt.Fprintln(out, "   ", step)
			} else if i == passed && r.Outcome == Failed {
				fmt.Fprintln(out, "  >", paint(step))
			}
		}
		fmt.Fprintln(out)
	}
}

// Summarize writes why each scenario failed or was skipped, and then the counts, which it also returns.
func Summarize(out io.Writer, results []Result) map[Outcome]int {
	counts := map[Outcome]int{}
	fmt.Fprintln(out)
	for _, outcome := range []Outcome{Passed, Skipped, Inconclusive, Failed} {
		for _, r := range results {
			if r.Outcome != outcome {
				continue
			}
			counts[outcome]++
			if outcome != Passed && r.Detail != interrupted {
				fmt.Fprintf(out, "%s %s (%s:%d)\n    %s\n", strings.ToUpper(string(outcome)), r.Name, r.File, r.Line, strings.ReplaceAll(r.Detail, "\n", "\n    "))
			}
		}
	}
	noun := "scenarios"
	if len(results) == 1 {
		noun = "scenario"
	}
	fmt.Fprintf(out, "%d %s: %d passed, %d failed, %d skipped", len(results), noun, counts[Passed], counts[Failed], counts[Skipped])
	if counts[Inconclusive] > 0 {
		fmt.Fprintf(out, ", %d inconclusive", counts[Inconclusive])
	}
	fmt.Fprintln(out)
	return counts
}

// Step describes one sentence that a feature may use.
type Step struct {
	Topic, Example, Pattern string
	Needs                   []world.Need
}

// Steps lists the vocabulary, by topic.
func Steps() []Step {
	var all []Step
	for _, s := range steps.All() {
		all = append(all, Step{Topic: s.Topic, Example: s.Example, Pattern: s.Pattern.String(), Needs: s.Needs})
	}
	return all
}
