// Package plan derives faulted scenarios, called plans, from the clean runs of a scenario. Each plan has one fault. It
// leaves out the plans that cannot matter, and counts them.
package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

// Fault is a kind of fault.
type Fault string

// These are the faults. AsWritten is a scenario that has fault steps of its own, and None one that has no fault.
const (
	Crash      Fault = "crash"
	LostAnswer Fault = "lost-answer"
	StaleView  Fault = "stale-view"
	Unobserved Fault = "unobserved"
	TwoLeaders Fault = "two-leaders"
	AsWritten  Fault = "as-written"
	None       Fault = "none"
)

// Faults lists the faults that can be planned.
func Faults() []Fault { return []Fault{Crash, LostAnswer, StaleView, Unobserved, TwoLeaders} }

// These are the reasons for which a plan is left out.
const (
	idleWrite     = "the write changes nothing that is compared"
	irregular     = "not every clean run makes the write"
	repeated      = "an earlier scenario has the same plan after the same steps"
	nothingToHit  = "no object of that name exists later, so a repeated deletion finds nothing"
	unwatched     = "the operator does not watch the kind"
	mustBeSeen    = "the state cannot pass until the operator has acted on it"
	leaderForLife = "the operator's lock lasts as long as its pod"
)

// Plan is a scenario with a fault.
type Plan struct {
	Fault Fault
	// Title is the fault's steps in one line.
	Title string
	// During is the action at which the fault begins.
	During string
	Steps  []string
}

// Planner derives the plans of several scenarios, and none twice.
type Planner struct {
	Faults []Fault
	// Pruned counts the plans that were left out, by the reason.
	Pruned map[string]int

	seen map[string]bool
}

// Derive returns the plans for a scenario, given its clean runs.
func (p *Planner) Derive(clean []*play.Run) []Plan {
	if p.seen == nil {
		p.seen, p.Pruned = map[string]bool{}, map[string]int{}
	}
	d := &derivation{Planner: p, Run: clean[0], own: map[string]bool{}}
	for i := range d.Actions {
		d.phases = append(d.phases, phaseOf(clean, i))
	}
	for _, d.fault = range p.Faults {
		for i := range d.phases {
			map[Fault]func(int){
				Crash:      func(i int) { d.atEachWrite(i, play.CrashAfter) },
				LostAnswer: func(i int) { d.atEachWrite(i, play.LoseResponse) },
				StaleView:  d.staleViews, Unobserved: d.unobserved, TwoLeaders: d.twoLeaders,
			}[d.fault](i)
		}
	}
	return d.plans
}

// derivation is the planning of one scenario. Run is its first clean run.
type derivation struct {
	*Planner
	*play.Run
	phases []phase
	fault  Fault
	plans  []Plan
	// own has the plans of this scenario, among those that have been seen.
	own map[string]bool
}

// end returns the index of the step after an action and the waits that follow it.
func (d *derivation) end(action int) int {
	if action+1 < len(d.Actions) {
		return d.Actions[action+1]
	}
	return len(d.Steps)
}

// add plans the fault step begin before the action first and, unless it is empty, the step finish after the action last.
func (d *derivation) add(first int, begin string, last int, finish string) {
	head := slices.Concat(d.Steps[:d.Actions[first]], []string{begin}, d.Steps[d.Actions[first]:d.end(last)])
	title := begin
	if finish != "" {
		head, title = append(head, finish), fmt.Sprintf("%s; after step %d %s", begin, d.end(last), finish)
	}
	d.addSteps(first, title, head, d.Steps[d.end(last):])
}

// addSteps adds a plan whose fault is over by the end of head.
func (d *derivation) addSteps(first int, title string, head, tail []string) {
	switch key := strings.Join(head, "\x00"); {
	case d.own[key]:
	case d.seen[key]:
		d.Pruned[repeated]++
	default:
		d.seen[key], d.own[key] = true, true
		title = fmt.Sprintf("at step %d %s", d.Actions[first]+1, title)
		d.plans = append(d.plans, Plan{Fault: d.fault, Title: title, During: d.Steps[d.Actions[first]], Steps: slices.Concat(head, tail)})
	}
}

// writes returns the writes of an action at which a fault can be placed, and counts the others as pruned.
func (d *derivation) writes(action int) []write {
	ph := d.phases[action]
	for reason, count := range map[string]int{idleWrite: ph.idle, irregular: ph.irregular} {
		if count > 0 {
			d.Pruned[reason] += count
		}
	}
	return ph.writes
}

func (d *derivation) atEachWrite(action int, wording string) {
	for _, w := range d.writes(action) {
		d.add(action, fmt.Sprintf(wording, w.moment), action, "")
	}
}

// reappears returns the first action, from the given one, after which an object exists. It is -1 if there is none.
func (d *derivation) reappears(key state.Key, from int) int {
	for action := from; action < len(d.Actions); action++ {
		if d.Checkpoints[action+1].Has(key) {
			return action
		}
	}
	d.Pruned[nothingToHit]++
	return -1
}

// twoLeaders delays each write until the second leader has finished the action. A deletion is also delayed until an
// object of the same name exists again.
func (d *derivation) twoLeaders(action int) {
	for _, w := range d.writes(action) {
		if d.LeaderForLife {
			d.Pruned[leaderForLife]++
			continue
		}
		stall := fmt.Sprintf(play.StallAt, w.moment)
		if d.add(action, stall, action, play.Wake); w.Verb != state.Delete {
			continue
		}
		if later := d.reappears(w.Key, action); later > action {
			d.add(action, stall, later, play.Wake)
		}
	}
}
