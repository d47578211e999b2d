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
	// Skipped is a scenario that needs something which its world lacks, or that an interrupt has cut short.
	Skipped Outcome = "skipped"
)

const interrupted = "interrupted"

// Result is the result of one scenario.
type Result struct {
	File, Name string
	Line       int64
	Outcome    Outcome
	// Detail says why the scenario did not pass.
	Detail string
	// Duration is the time from the first step to the last check. In a world that is not shared, it includes the world's
	// start and stop.
	Duration time.Duration
	// First is the result of the first run, if that was inconclusive and this is the result of the second.
	First *Result

	// Cause groups failures of the same kind. It names the promise that was broken, or else the step that failed.
	Cause string
	// Evidence is the folder with the logs, events and objects of a run that failed or was inconclusive.
	Evidence string
	// Steps are the steps that the scenario reached.
	Steps []Taken
	// Reasons are the reasons that the operator reported in a condition or for a member, in alphabetical order.
	Reasons []string
	// Journal lists the operator's writes and crashes, in a world that serves [world.Staging]. Timeline is set only for a
	// run that has evidence.
	Journal  []world.Entry
	Timeline []Span
}

type (
	// Taken records the timing and the result of one step that the scenario has reached.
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

// Explain returns the detail and, for a second run, why the first was inconclusive and where its evidence is. It is empty
// for a scenario that passed at its first run.
func (r Result) Explain() string {
	if r.First == nil {
		return r.Detail
	}
	return strings.TrimPrefix(r.Detail+"\nThis was the second run. The first was inconclusive:\n"+indent(r.First.Detail), "\n")
}

// stepState is the result of one step. The zero value is a step that was not run.
type stepState int

const (
	stepNotRun stepState = iota
	stepPassed
	// stepMissed is a fault that found no target, and was passed over.
	stepMissed
	// stepStopped is the step that ended the scenario, by failing, by being inconclusive or by an interrupt.
	stepStopped
)

type stepResult struct {
	state    stepState
	duration time.Duration
}

// record is a result together with what a report needs. It has no reference to the scenario's world, so that the world can
// be freed.
type record struct {
	Result
	scenario *feature.Scenario
	// steps has an entry for every step of the scenario.
	steps []stepResult
}
