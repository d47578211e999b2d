package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// Finding is a failure that one or more plans have in common.
type Finding struct {
	// Name is that of its files.
	Name     string `json:"name"`
	Fault    string `json:"fault"`
	Scenario string `json:"scenario"`
	// Plans counts the plans that failed in this way.
	Plans int `json:"plans"`
	// Steps is the shrunk scenario, which first had OriginalSteps steps.
	Steps         []string `json:"steps"`
	OriginalSteps int      `json:"originalSteps"`
	// Reproduced counts the replays that failed in the same way, of the Replays that came to a verdict.
	Reproduced  int                `json:"reproduced"`
	Replays     int                `json:"replays"`
	Differences []state.Difference `json:"differences"`

	evidence string
	// faulted and clean are the stories of the run and of a clean one.
	faulted, clean []line
}

// line is a step, a fault or a write in the story of a run.
type line struct {
	at time.Time
	// Seconds is the time since the first step. Class is step, fault, write, or other for a deletion by Kubernetes.
	Seconds     float64
	Class, Text string
	Fields      []state.Field
	// Only is set on a write that the other run does not make as often.
	Only bool
}

// Title says what went wrong.
func (f Finding) Title() string { return f.Differences[0].Title() }

// Unconfirmed reports whether the failure was seen once, and in no replay. A busy machine may have caused it.
func (f Finding) Unconfirmed() bool { return f.Replays > 0 && f.Reproduced == 0 }

// Rate says how often the failure reproduces.
func (f Finding) Rate() string {
	if f.Replays == 0 {
		return "It has not been replayed."
	}
	return fmt.Sprintf("It failed in %d of %d replays.", f.Reproduced, f.Replays)
}

// Feature returns the finding's feature file.
func (f Finding) Feature() []byte {
	script := scenarios.Script{Name: f.Title(), Steps: f.Steps}
	return script.Feature(fmt.Sprintf("Found by holdfast-chaos in %q, with the fault %s. %s", f.Scenario, f.Fault, f.Rate()), Explain(f.Differences[:1]))
}

// Describe fills in what a failed run has shown, and what a clean run does in its place.
func (f *Finding) Describe(run, clean *play.Run) {
	f.Steps, f.Differences, f.evidence = run.Steps, run.Differences, run.Evidence
	f.faulted, f.clean = story(run, len(run.Actions)), story(clean, len(run.Actions))
	markOnly(f.faulted, f.clean)
	markOnly(f.clean, f.faulted)
}

// story lists what happened in a run's first so many actions.
func story(run *play.Run, actions int) (lines []line) {
	if len(run.Taken) == 0 {
		return nil
	}
	began, ended := run.Taken[0].Began, time.Now()
	if actions < len(run.Actions) {
		ended = run.Taken[run.Actions[actions]].Began
	}
	for i, taken := range run.Taken {
		sentence, _, _ := strings.Cut(run.Steps[i], "\n")
		lines = append(lines, line{at: taken.Began, Class: "step", Text: sentence})
	}
	for _, mark := range run.Marks {
		lines = append(lines, line{at: mark.At, Class: "fault", Text: mark.Text})
	}
	for _, e := range run.Entries {
		switch {
		case e.Author == state.Operator && !e.Idle():
			lines = append(lines, line{at: e.At, Class: "write", Text: e.Write(), Fields: e.Fields})
		case e.Author == state.Kubernetes && e.Verb == state.Delete:
			lines = append(lines, line{at: e.At, Class: "other", Text: "Kubernetes deletes " + e.Key.String()})
		}
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return l.at.Before(began) || !l.at.Before(ended) })
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	for i := range lines {
		lines[i].Seconds = lines[i].at.Sub(began).Seconds()
	}
	return lines
}

func markOnly(lines, others []line) {
	left := map[string]int{}
	for _, l := range others {
		left[l.Text]++
	}
	for i, l := range lines {
		left[l.Text]--
		lines[i].Only = left[l.Text] < 0 && len(others) > 0 && (l.Class == "write" || l.Class == "other")
	}
}

// ListWrites returns the distinct writes of a run, each on a new line, as a fault step names them.
func ListWrites(run *play.Run) (text string) {
	for _, l := range story(run, len(run.Actions)) {
		if entry := "\n  \"" + l.Text + "\""; l.Class == "write" && !strings.Contains(text, entry) {
			text += entry
		}
	}
	return text
}
