package trial

import (
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios"
)

// role says what an action is for.
type role int

const (
	// required marks an action that a shrink must keep.
	required role = iota
	operation
	fault
	interval
)

// action is the smallest part of a trial that a shrink can drop: the steps of one row, or a pause between two rows.
type action struct {
	role           role
	name           string
	steps, reasons []string
}

// phase is the actions that lead from one settled state of the cluster to the next.
type phase []action

// Trial is one composed scenario.
type Trial struct {
	Seed   int64
	Index  int
	phases []phase
}

// Script is the trial as a scenario.
func (t Trial) Script() scenarios.Script {
	script := scenarios.Script{Name: fmt.Sprintf("Trial %d of seed %d", t.Index, t.Seed)}
	for _, m := range slices.Concat(t.phases...) {
		script.Steps = append(script.Steps, m.steps...)
	}
	return script
}

// Pair is an operation, and a fault that was injected before the cluster had settled from it. Fault is empty if none
// was.
type Pair struct{ Operation, Fault string }

// Planned returns the pairs and the reasons that the trial reaches if every step runs, every fault finds a target, and the
// operator reports what the rows expect.
func (t Trial) Planned() (pairs []Pair, reasons []string) {
	steps := 0
	for _, m := range slices.Concat(t.phases...) {
		steps, reasons = steps+len(m.steps), append(reasons, m.reasons...)
	}
	slices.Sort(reasons)
	return t.Pairs(make([]scenarios.Taken, steps)), slices.Compact(reasons)
}

// Pairs returns the pairs that a run of the trial has covered. It goes by the steps that ran, and leaves out the faults
// that found no target.
func (t Trial) Pairs(taken []scenarios.Taken) []Pair {
	if i := slices.IndexFunc(taken, func(s scenarios.Taken) bool { return s.NotRun }); i >= 0 {
		taken = taken[:i]
	}
	var all []Pair
	for _, e := range t.phases {
		var ran, injected []string
		for _, m := range e {
			if len(m.steps) > len(taken) {
				taken = nil
				break
			}
			missed := slices.ContainsFunc(taken[:len(m.steps)], func(s scenarios.Taken) bool { return s.Missed })
			if taken = taken[len(m.steps):]; m.role == fault && !missed {
				injected = append(injected, m.name)
			} else if m.role != fault && m.name != "" {
				ran = append(ran, m.name)
			}
		}
		if len(injected) == 0 {
			injected = []string{""}
		}
		for _, op := range ran {
			for _, f := range injected {
				if pair := (Pair{op, f}); !slices.Contains(all, pair) {
					all = append(all, pair)
				}
			}
		}
		if len(taken) == 0 {
			break
		}
	}
	return all
}
