package scenarios

import (
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/evidence"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// Outcome is how a scenario ended. Only [Passed] is a success.
type Outcome string

const (
	// Passed is a scenario whose steps and promises all held.
	Passed Outcome = "passed"
	// Failed is a scenario in which a step or a promise was seen not to hold.
	Failed Outcome = "failed"
	// Inconclusive is a scenario with a check that could not be made, or whose world could not be opened.
	Inconclusive Outcome = "inconclusive"
	// Skipped is a scenario that its world cannot serve, or that an interrupt has cut short.
	Skipped Outcome = "skipped"
)

const interrupted = "interrupted"

// Result is the result of one scenario.
type Result struct {
	File, Name string
	Line       int64
	Outcome    Outcome
	// Detail is why it did not pass.
	Detail string
	// Duration runs from the first step to the last promise, and for a world of its own includes its start and stop.
	Duration time.Duration
	// First is set if this is the result of a second run, and is that of the first, which was inconclusive.
	First *Result

	// Cause is alike for like failures: the promise that was broken, or else the step that failed.
	Cause string
	// Evidence is the folder with the logs, events and objects of a run that failed or was inconclusive.
	Evidence string
	// Steps are those that the scenario came to.
	Steps []Taken
	// Reasons are those that the operator gave in a condition or for a member, in alphabetical order.
	Reasons []string
	// Journal is set in a world that serves [world.Staging], and Timeline for a run that has evidence.
	Journal  []world.Entry
	Timeline []Span
}

type (
	// Taken is a step that the scenario came to.
	Taken = scene.Taken
	// Span is one state or event in a lane of a timeline.
	Span = evidence.Span
)

// Then gives the result that counts once an inconclusive scenario has been run again. That is the second, unless an
// interrupt has cut it short.
func (r Result) Then(second Result) Result {
	if second.Outcome == Skipped {
		return r
	}
	second.First = &r
	return second
}

// Explain is the detail and, for a second run, why there was one and where the first one's evidence is. It is empty for
// a scenario that passed at once.
func (r Result) Explain() string {
	if r.First == nil {
		return r.Detail
	}
	return strings.TrimPrefix(r.Detail+"\nThis was the second run. The first was inconclusive:\n"+indent(r.First.Detail), "\n")
}

// stepState is what became of one step. A step that nothing is known of was not run.
type stepState int

const (
	stepNotRun stepState = iota
	stepPassed
	// stepMissed is a fault that found no target, and was passed over.
	stepMissed
	// stepStopped ended its scenario, and shares its outcome.
	stepStopped
)

type stepResult struct {
	state    stepState
	duration time.Duration
}

// record is a result with all that a report needs. It holds nothing of the world that it ran in.
type record struct {
	Result
	scenario *feature.Scenario
	// steps has an entry for every step of the scenario.
	steps []stepResult
}
