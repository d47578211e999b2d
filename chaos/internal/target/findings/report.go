// Package findings holds the results of a hunt in a target, and writes them: a summary for programs, JUnit, a page for
// the whole hunt, and for each finding a feature file and a page.
package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

// Version is that of the format of findings.json.
const Version = 1

// Outcome is how a plan ended.
type Outcome string

// These are the outcomes.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// NotReached is a plan whose fault never struck, since the operator did not make the write that it waited for.
	NotReached   Outcome = "not reached"
	Inconclusive Outcome = "inconclusive"
)

// Report is the result of a hunt, and the content of findings.json.
type Report struct {
	Version int `json:"version"`
	// Target is the target file, as it was named.
	Target string `json:"target"`
	Seed   int64  `json:"seed"`
	Shard  int    `json:"shard"`
	Shards int    `json:"shards"`
	// Planned counts this shard's plans, tried or not. Pruned counts those that were never planned, by the reason.
	Planned     int            `json:"planned"`
	Pruned      map[string]int `json:"pruned"`
	Seconds     float64        `json:"seconds"`
	Interrupted bool           `json:"interrupted"`
	// Stopped says which limit kept the other plans from being tried, if one did.
	Stopped  string    `json:"stopped,omitempty"`
	Findings []Finding `json:"findings"`
	// Plans are those that were tried, and each scenario that does not pass with no fault.
	Plans []Plan `json:"plans"`
}

// Plan is the result of one plan.
type Plan struct {
	Scenario string  `json:"scenario"`
	Fault    string  `json:"fault"`
	Title    string  `json:"title"`
	Outcome  Outcome `json:"outcome"`
	Seconds  float64 `json:"seconds"`
	Detail   string  `json:"detail,omitempty"`
	// Finding names the finding of a plan that failed, and Evidence the folder of one that was inconclusive.
	Finding  string `json:"finding,omitempty"`
	Evidence string `json:"evidence,omitempty"`
}

// Count returns the number of plans with an outcome.
func (r *Report) Count(outcome Outcome) (count int) {
	for _, p := range r.Plans {
		if p.Outcome == outcome {
			count++
		}
	}
	return count
}

// Confirmed counts the findings that are not [Finding.Unconfirmed].
func (r *Report) Confirmed() int {
	return len(slices.DeleteFunc(slices.Clone(r.Findings), Finding.Unconfirmed))
}

// String sums up the plans that have been tried.
func (r *Report) String() string {
	return fmt.Sprintf("%d of %d plans: %d passed, %d failed, %d not reached, %d inconclusive",
		len(r.Plans), max(r.Planned, len(r.Plans)), r.Count(Passed), r.Count(Failed), r.Count(NotReached), r.Count(Inconclusive))
}

// Verdict says in a few words what the hunt has shown.
func (r *Report) Verdict() string {
	verdict := fmt.Sprint(r.Confirmed(), " findings")
	if r.Confirmed() < 2 {
		verdict = []string{"No finding", "1 finding"}[r.Confirmed()]
	}
	switch others := len(r.Findings) - r.Confirmed(); {
	case others > 0:
		return fmt.Sprintf("%s; failures that no replay showed: %d", verdict, others)
	case r.Confirmed() == 0 && r.Incomplete():
		return verdict + ", but the results are incomplete"
	}
	return verdict
}

// Incomplete reports whether the hunt has left something undecided.
func (r *Report) Incomplete() bool {
	return r.Interrupted || r.Count(Inconclusive) > 0 || r.Count(Passed) == 0 || r.Confirmed() < len(r.Findings)
}

// PrunedLines says how many plans were pruned for each reason.
func (r *Report) PrunedLines() (lines []string) {
	for _, reason := range slices.Sorted(maps.Keys(r.Pruned)) {
		lines = append(lines, fmt.Sprintf("%d since %s", r.Pruned[reason], reason))
	}
	return lines
}

// Explain lists the first few differences of a run.
func Explain(differences []state.Difference) string {
	const shown = 4
	var lines []string
	for _, d := range differences[:min(shown, len(differences))] {
		lines = append(lines, d.String())
	}
	if len(differences) > shown {
		lines = append(lines, fmt.Sprintf("and %d more differences", len(differences)-shown))
	}
	return strings.TrimSpace(strings.Join(append(lines, caveat(differences)), "\n"))
}

// caveat is for a run that has not waited to see whether its other differences pass.
func caveat(differences []state.Difference) string {
	if differences[0].Check.Final() && !differences[len(differences)-1].Check.Final() {
		return "The run ended soon after the first harm, so what is missing, left over or different may not last."
	}
	return ""
}
