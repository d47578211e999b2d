package scenarios

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cucumber/godog/colors"
)

// Formats returns the names of the report formats. This package writes them itself, since godog's formatters cannot
// show an inconclusive scenario, a second run, or a Gherkin step that was skipped after a loss of data.
func Formats() []string { return []string{"pretty", "progress", "junit", "cucumber"} }

// reporter writes the report of one run, and remembers the first write that failed.
type reporter struct {
	Options
	mu  sync.Mutex
	err error
}

func (p *reporter) write(text []byte, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		_, err = p.Output.Write(text)
	}
	p.err = cmp.Or(p.err, err)
}

func (p *reporter) paint(outcome Outcome, text string) string {
	switch {
	case !p.Colors:
		return text
	case outcome == Passed:
		return colors.Green(text)
	case outcome == Failed:
		return colors.Red(text)
	}
	return colors.Yellow(text)
}

// ended prints one finished run, if the format is "pretty" or "progress". final is false if the scenario will run
// again.
func (p *reporter) ended(r record, final bool) {
	switch {
	case r.Detail == interrupted:
	case p.Format == "progress" && final:
		p.write([]byte(p.paint(r.Outcome, map[Outcome]string{Passed: ".", Failed: "F", Skipped: "-", Inconclusive: "?"}[r.Outcome])), nil)
	case p.Format == "pretty":
		var remark string
		if !final {
			remark = ", to be run again"
		} else if r.First != nil {
			remark = ", second run"
		}
		text := fmt.Appendf(nil, "%s %s (%s:%d, %.1fs%s)\n", p.paint(r.Outcome, strings.ToUpper(string(r.Outcome))), r.Name, r.File, r.Line, r.Duration.Seconds(), remark)
		for i, step := range r.steps {
			line := r.stepLine(i)
			if step.state == stepStopped {
				line = p.paint(r.Outcome, line)
			}
			text = fmt.Appendln(text, line)
		}
		p.write(append(text, '\n'), nil)
	}
}

// finish writes the JUnit or Cucumber document, if that is the format, and returns the first error of any write.
func (p *reporter) finish(records []record, took time.Duration) error {
	switch p.Format {
	case "junit":
		p.write(junitReport(byFeature(records), took))
	case "cucumber":
		p.write(cucumberReport(byFeature(records)))
	}
	if p.err != nil {
		return fmt.Errorf("%w: %w", ErrReportLost, p.err)
	}
	return nil
}

// stepLine returns the report's line for Gherkin step i. Every step that did not pass has a mark before it.
func (r record) stepLine(i int) string {
	sentence := r.scenario.Sentence(i)
	switch state := r.steps[i].state; {
	case state == stepPassed:
		return "    " + sentence
	case state == stepMissed:
		return "  ~ " + sentence + " (found no target)"
	case state == stepNotRun:
		return "  - " + sentence + " (not run)"
	case r.Outcome == Failed:
		return "  > " + sentence
	case r.Outcome == Inconclusive:
		return "  ? " + sentence + " (inconclusive)"
	}
	return "  - " + sentence + " (interrupted)"
}

// byFeature groups the records by feature file, and sorts the groups by the feature's name. The records of one file
// must be adjacent.
func byFeature(records []record) (groups [][]record) {
	for i, r := range records {
		if i == 0 || r.scenario.Document != records[i-1].scenario.Document {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	slices.SortStableFunc(groups, func(a, b []record) int {
		return strings.Compare(a[0].scenario.Document.Feature.Name, b[0].scenario.Document.Feature.Name)
	})
	return groups
}

// Summarize writes an explanation for each scenario that did not pass at its first run, and then the count of each
// outcome, which it also returns. It makes a single write and ignores its error, so a caller that needs the error must
// pass a writer that records it.
func Summarize(out io.Writer, results []Result) map[Outcome]int {
	counts := map[Outcome]int{}
	text := bytes.NewBufferString("\n")
	for _, outcome := range []Outcome{Passed, Skipped, Inconclusive, Failed} {
		for _, r := range results {
			if r.Outcome != outcome {
				continue
			}
			if counts[outcome]++; r.Explain() != "" && r.Detail != interrupted {
				fmt.Fprintf(text, "%s %s (%s:%d)\n%s\n", strings.ToUpper(string(outcome)), r.Name, r.File, r.Line, indent(r.Explain()))
			}
		}
	}
	if notRun, missed := countIdleSteps(results); notRun+missed > 0 {
		fmt.Fprintf(text, "In the scenarios that passed: %s not run, %s that found no target\n", plural(notRun, "step"), plural(missed, "fault"))
	}
	fmt.Fprintf(text, "%s: %d passed, %d failed, %d skipped", plural(len(results), "scenario"), counts[Passed], counts[Failed], counts[Skipped])
	if counts[Inconclusive] > 0 {
		fmt.Fprintf(text, ", %d inconclusive", counts[Inconclusive])
	}
	fmt.Fprintln(out, text)
	return counts
}

// countIdleSteps counts, in the scenarios that passed, the Gherkin steps that were not run and the faults that found
// nothing to act on.
func countIdleSteps(results []Result) (notRun, missed int) {
	for _, r := range results {
		for _, step := range r.Steps {
			if r.Outcome == Passed && step.NotRun {
				notRun++
			} else if r.Outcome == Passed && step.Missed {
				missed++
			}
		}
	}
	return notRun, missed
}

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
