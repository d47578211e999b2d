package trial

import (
	"fmt"
	"slices"
)

const (
	settle = "the faults end, and the cluster settles"
	// awaitAnswers is the Gherkin step that comes before any fault which may stop the cluster for good, so that the
	// linearizability check has some responses from etcd to work with.
	awaitAnswers = "the clients have had 15 answers"
	awaitWrites  = "the operator is given %d ms to make %d more writes"
	// speed is how many times faster than real time the simulator runs. It is below the default, since heartbeats and
	// polls use most of the CPU time of a scenario that is waiting.
	speed = 4
	// storeOdds is one in how many clusters has an object store although its operation needs none.
	storeOdds = 8
	// finalPowerCutOdds is one in how many scenarios ends with a power cut.
	finalPowerCutOdds = 5
)

// composer makes one attempt to generate a random scenario. The result is a valid scenario even if it lacks the
// operation or the faults that were asked for.
type composer struct {
	*model
	// operations and faults are the small random subsets of all operations and faults that this scenario may use, as in
	// swarm testing.
	operations, faults []row
	phases             []phase
	actions            phase
	// stalled is true while a fault may block the operator. noMorePhases and noMoreFaults are set once an operation or
	// a fault has been added that nothing of that sort may follow.
	stalled, noMorePhases, noMoreFaults bool
}

// compose generates a scenario that creates a random cluster and applies operation op to it. It reports whether op and
// all the faults that a asks for could be included. One scenario in five also gets a random operation with faults,
// before or after op.
func (c *composer) compose(p *Plan, a objective, op row) bool {
	c.add(required, fmt.Sprintf("time runs %d times as fast as on a real cluster", speed),
		fmt.Sprintf("a step waits at most %d seconds", int(p.stepTimeout.Seconds())), "a fault that finds no target is passed over",
		"no step follows a loss that the promises do not cover")
	c.store = op.store || !a.knownRace && c.IntN(storeOdds) == 0
	c.actions = append(c.actions, action{required, create, founding(c.model), creation().reasons})
	c.begin()
	if a.knownRace && c.size != a.size || !op.applies(c.model) {
		c.end(awaitAnswers)
		return false
	}
	c.operations, c.faults = c.swarm(p.operations, op.name), c.swarm(p.faults, a.faults...)
	further, met := c.IntN(10), true
	if op.name == create {
		met = c.disturbFounding(a)
	}
	c.end(awaitAnswers)
	if further == 0 && !a.knownRace {
		c.addRandomPhase()
	}
	if op.name != create {
		met = !c.noMorePhases && c.addPhase(op, a)
	}
	if further == 1 {
		c.addRandomPhase()
	}
	if !c.noMorePhases || op.name == recoverQuorum {
		c.addFinalPowerCut(p, a)
	}
	return met
}

// addFinalPowerCut may end the scenario with a power cut of the settled cluster. The simulator never writes back what is
// not synced, so this one cut shows a sync that was left out at any earlier moment.
func (c *composer) addFinalPowerCut(p *Plan, a objective) {
	if allows(p.mix.Faults, powerCut) && (a.finalPowerCut || !a.knownRace && c.IntN(finalPowerCutOdds) == 0) {
		c.actions = append(c.actions, action{fault, powerCut, []string{cutEveryNode}, nil})
		c.end()
	}
}

// swarm returns the operations or faults in rows that have the given names, and those of two more random names that
// apply to the cluster.
func (c *composer) swarm(rows []row, kinds ...string) []row {
	kinds = slices.Clone(kinds)
	for range 2 {
		if r, ok := c.pick(rows, func(r row) bool { return r.applies(c.model) && !slices.Contains(kinds, r.name) }); ok {
			kinds = append(kinds, r.name)
		}
	}
	return filter(rows, func(r row) bool { return slices.Contains(kinds, r.name) })
}

func (c *composer) add(r role, steps ...string) {
	c.actions = append(c.actions, action{role: r, steps: steps})
}

// end closes the current part of the scenario with the Gherkin step that ends all faults and waits for the cluster to
// reach its spec, followed by the steps in then.
func (c *composer) end(then ...string) {
	c.add(required, append([]string{settle}, then...)...)
	c.phases, c.actions, c.stalled = append(c.phases, c.actions), nil, false
	if c.moved {
		c.storage = claims
	}
}

// allowMajorityLoss lets the faults destroy the data of a majority of the members, if allowed is true. Such a scenario
// checks that the operator reports the loss.
func (c *composer) allowMajorityLoss(allowed bool) {
	if c.majorityLoss = allowed; allowed {
		c.tolerableLosses, c.noMorePhases = c.size, true
	}
}

// chooseFaults picks a variant of each fault that a names, and the order in which to inject them. ok is false if one of
// them is too severe for operation op.
func (c *composer) chooseFaults(op row, a objective) (chosenFaults []row, ok bool) {
	for _, name := range a.faults {
		f, ok := c.pick(c.faults, func(r row) bool { return r.name == name && r.severity <= op.severity })
		if !ok {
			return nil, false
		}
		chosenFaults = append(chosenFaults, f)
	}
	if a.knownRace {
		return chosenFaults, true
	}
	// Sometimes add one more random fault if there is room, so that the same kind of fault can be injected twice.
	if len(chosenFaults) > 0 && len(chosenFaults) < mostFaults && c.IntN(3) == 0 {
		chosenFaults = append(chosenFaults, c.draw(op, 1)...)
	}
	return shuffled(c.Rand, chosenFaults), true
}

// draw picks up to count random faults of c.faults that apply to the cluster and are not too severe for operation op.
func (c *composer) draw(op row, count int) (chosenFaults []row) {
	for range count {
		if f, ok := c.pick(c.faults, func(r row) bool { return r.severity <= op.severity && r.applies(c.model) }); ok {
			chosenFaults = append(chosenFaults, f)
		}
	}
	return chosenFaults
}

// disturbFounding adds the faults that a names while the new cluster's members first start, or just after they first
// serve. It reports whether it could add them all.
func (c *composer) disturbFounding(a objective) bool {
	chosenFaults, met := c.chooseFaults(creation(), a)
	if !a.knownRace && c.IntN(3) > 0 {
		c.wait(row{})
		return c.inject(chosenFaults) && met
	}
	before := func(f row) bool { return f.severity == minor && !f.late }
	met = c.inject(filter(chosenFaults, before)) && met
	c.add(required, awaitAnswers)
	c.allowMajorityLoss(a.majorityLoss || c.IntN(2) == 0 && slices.ContainsFunc(chosenFaults, isLoss))
	return c.inject(filter(chosenFaults, func(f row) bool { return !before(f) })) && met
}

func isLoss(f row) bool { return f.severity == loss }

// addRandomPhase adds a random operation of c.operations with random faults, and then a wait for the cluster to reach
// its spec.
func (c *composer) addRandomPhase() {
	if c.noMorePhases {
		return
	}
	c.begin()
	if op, ok := c.pick(c.operations, func(r row) bool { return r.applies(c.model) }); ok {
		c.addPhase(op, objective{faults: names(c.draw(op, oneOf(c.model, 1, 1, 2)))})
	}
}

// addPhase adds operation op and sometimes a second one, with faults before, between and after them, and then a wait
// for the cluster to reach its spec. It reports whether op and all the faults that a names could be added.
func (c *composer) addPhase(op row, a objective) bool {
	c.begin()
	chosenFaults, met := c.chooseFaults(op, a)
	if !op.applies(c.model) {
		return false
	}
	if a.knownRace {
		c.allowMajorityLoss(a.majorityLoss)
	} else if slices.ContainsFunc(chosenFaults, isLoss) && c.IntN(4) == 0 {
		c.allowMajorityLoss(true)
		chosenFaults = append(chosenFaults, c.draw(op, c.IntN(2))...)
	}
	c.onlyMinorFaults = op.name == idle
	before, after := c.splitFaults(op, chosenFaults)
	met = c.inject(before) && met
	// Check op again, since the faults just added may have destroyed the data of as many members as the cluster can
	// lose.
	if op.applies(c.model) {
		c.operate(op)
	} else {
		met = false
	}
	met = c.inject(after) && met
	if !op.alone && !op.last && !c.onlyMinorFaults && !c.noMoreFaults && !a.knownRace && c.IntN(5) == 0 {
		if next, ok := c.pick(c.operations, func(r row) bool { return !r.alone && !r.undisturbed && r.applies(c.model) }); ok {
			c.operate(next)
		}
	}
	c.end()
	return met
}

// splitFaults decides which faults are injected before an operation, and which after it.
func (c *composer) splitFaults(op row, chosenFaults []row) (before, after []row) {
	if op.last && op.alone {
		return chosenFaults, nil
	}
	early := c.IntN(len(chosenFaults) + 1)
	if op.last {
		early = min(early, 1)
	}
	for _, f := range chosenFaults {
		if len(before) < early && !f.late && !op.undisturbed && (!op.alone || f.severity == minor) {
			before = append(before, f)
		} else {
			after = append(after, f)
		}
	}
	return before, after
}

// operate adds the Gherkin steps of operation op, and updates the range of sizes that the cluster may have until it
// next reaches its spec.
func (c *composer) operate(op row) {
	steps := op.steps(c.model)
	c.actions = append(c.actions, action{operation, op.name, steps, op.reasons})
	if c.size < c.smallest && !c.majorityLoss {
		c.tolerableLosses -= (c.smallest-1)/2 - (c.size-1)/2
	}
	c.smallest, c.largest, c.noMorePhases = min(c.smallest, c.size), max(c.largest, c.size), c.noMorePhases || op.last
	if len(steps) > 0 && len(c.faults) > 0 {
		c.wait(op)
	}
}

// inject adds the Gherkin steps of each fault that still applies to the cluster, and reports whether all of them did.
func (c *composer) inject(chosenFaults []row) (all bool) {
	all = true
	for _, f := range chosenFaults {
		if c.noMoreFaults || !f.applies(c.model) {
			all = false
			continue
		}
		if f.late && !c.stalled {
			c.add(interval, fmt.Sprintf(awaitWrites, 2500, 6+c.IntN(14)))
		}
		c.actions = append(c.actions, action{fault, f.name, f.steps(c.model), f.reasons})
		c.stalled, c.onlyMinorFaults = c.stalled || f.severity == outage, c.onlyMinorFaults && f.severity == minor
		c.noMorePhases, c.noMoreFaults = c.noMorePhases || f.last, f.last
		c.wait(f)
	}
	return all
}

// wait may add a pause after an operation or a fault. Most pauses last for a number of the operator's writes rather
// than for a time, so that what comes next can fall between any two writes.
func (c *composer) wait(after row) {
	switch chance := c.IntN(20); {
	case after.slow && !c.stalled && chance < 8:
		c.add(interval, fmt.Sprintf(awaitWrites, 7000, 2+c.IntN(14)))
	case chance == 19 && after.severity == outage:
		c.add(interval, "3500 ms pass")
	case chance < 12:
		c.add(interval, fmt.Sprintf(awaitWrites, 200+c.IntN(1000), 1+c.IntN(10)))
	case chance < 17:
		c.add(interval, fmt.Sprint(10+c.IntN(700), " ms pass"))
	}
}
