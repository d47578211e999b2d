package trial

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios"
)

const (
	settle = "the faults end, and the cluster settles"
	// answers comes before any fault that may end the cluster's service for good.
	answers = "the clients have had 15 answers"
	// speed is below the simulator's usual one. Heartbeats and polls are most of what a trial costs while it waits.
	speed = 4
)

// role is what a move is for.
type role int

const (
	// frame is what a shrink must keep.
	frame role = iota
	operation
	fault
	interval
)

// move is the steps of one row, or a wait between two.
type move struct {
	role  role
	name  string
	steps []string
}

// episode is the moves from one settled cluster to the next.
type episode []move

// Trial is one composed scenario.
type Trial struct {
	Seed     int64
	Index    int
	episodes []episode
}

// Compose gives the same trial for the same arguments. patience bounds each wait for the cluster.
func Compose(seed int64, index int, mix Mix, patience time.Duration) Trial {
	m := &model{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(index)))}
	c := composer{model: m, mix: mix}
	c.add(frame, "", fmt.Sprintf("time runs %d times as fast as on a real cluster", speed),
		fmt.Sprintf("a step waits at most %d seconds", int(patience.Seconds())), "a fault that finds no target is passed over",
		"no step follows a loss that the promises do not cover")
	c.add(frame, create, founding(m)...)
	c.begin()
	left := oneOf(m, 1, 1, 2)
	if allows(mix.Operations, create) && (m.IntN(5) == 0 || len(mix.Operations) == 1) {
		c.disturbFounding()
		left--
	}
	c.end(answers)
	for ; left > 0 && !c.over; left-- {
		c.episode()
	}
	return Trial{Seed: seed, Index: index, episodes: c.episodes}
}

type composer struct {
	*model
	mix      Mix
	episodes []episode
	moves    episode
	// stalled is true while a fault may keep the operator from its work, and over once no episode may follow.
	stalled, over bool
}

func (c *composer) add(r role, name string, steps ...string) {
	c.moves = append(c.moves, move{r, name, steps})
}

func (c *composer) begin() {
	c.smallest, c.largest, c.spare = c.size, c.size, (c.size-1)/2
	c.calm, c.moved, c.reckless, c.stalled = false, false, false, false
}

func (c *composer) end(then ...string) {
	c.add(frame, "", append([]string{settle}, then...)...)
	c.episodes, c.moves = append(c.episodes, c.moves), nil
	if c.moved {
		c.storage = claims
	}
}

// disturbFounding strikes while the members come up, or just after they first serve.
func (c *composer) disturbFounding() {
	if c.IntN(3) > 0 {
		c.wait(row{})
		c.strike(loss, 1+c.IntN(2))
		return
	}
	c.strike(nuisance, 1)
	c.add(frame, "", answers)
	c.dare(2)
	c.strike(loss, 1+c.IntN(2))
}

// dare lets the faults take more than a promise covers, one time in so many, to see that this is reported.
func (c *composer) dare(times int) {
	if c.reckless = c.IntN(times) == 0; c.reckless {
		c.spare, c.over = c.size, true
	}
}

// episode is one or two operations, with faults before, between and after.
func (c *composer) episode() {
	c.begin()
	op, ok := c.pick(operations(), c.mix.Operations, func(row) bool { return true })
	if !ok {
		return
	}
	if op.severity == loss {
		c.dare(8)
	}
	count := oneOf(c.model, 1, 1, 2, 2, 3)
	early := c.IntN(count + 1)
	if c.calm = op.name == "idle"; op.last && op.alone {
		early = count
	} else if op.last {
		early = min(early, 1)
	}
	if op.alone {
		c.strike(nuisance, early)
	} else {
		c.strike(op.severity, early)
	}
	c.operate(op)
	c.strike(op.severity, count-early)
	if next, ok := c.pick(operations(), c.mix.Operations, func(r row) bool { return !r.alone }); ok && !op.alone && !op.last && !c.calm && c.IntN(4) == 0 {
		c.operate(next)
	}
	c.end()
}

func (c *composer) operate(op row) {
	c.add(operation, op.name, op.steps(c.model)...)
	if c.size < c.smallest && !c.reckless {
		c.spare -= (c.smallest-1)/2 - (c.size-1)/2
	}
	c.smallest, c.largest, c.over = min(c.smallest, c.size), max(c.largest, c.size), c.over || op.last
	if len(c.moves[len(c.moves)-1].steps) > 0 && !slices.Contains(c.mix.Faults, "none") {
		c.wait(op)
	}
}

func (c *composer) strike(worst severity, count int) {
	for range count {
		f, ok := c.pick(faults(), c.mix.Faults, func(r row) bool { return r.severity <= worst })
		if !ok {
			return
		}
		c.add(fault, f.name, f.steps(c.model)...)
		c.stalled, c.calm = c.stalled || f.severity == outage, c.calm && f.severity == nuisance
		c.wait(f)
		if f.last {
			c.over, c.mix = true, Mix{Operations: []string{"idle"}, Faults: []string{"none"}}
		}
	}
}

// wait mostly goes by the operator's writes, so that the next move falls between any two of them.
func (c *composer) wait(after row) {
	const given = "the operator is given %d ms to make %d more writes"
	switch chance := c.IntN(20); {
	case after.slow && !c.stalled && chance < 8:
		c.add(interval, "", fmt.Sprintf(given, 7000, 2+c.IntN(14)))
	case chance == 19 && after.severity == outage:
		c.add(interval, "", "3500 ms pass")
	case chance < 12:
		c.add(interval, "", fmt.Sprintf(given, 200+c.IntN(1000), 1+c.IntN(10)))
	case chance < 17:
		c.add(interval, "", fmt.Sprint(10+c.IntN(700), " ms pass"))
	}
}

// Script is the trial as a scenario.
func (t Trial) Script() scenarios.Script {
	script := scenarios.Script{Name: fmt.Sprintf("Trial %d of seed %d", t.Index, t.Seed)}
	for _, m := range slices.Concat(t.episodes...) {
		script.Steps = append(script.Steps, m.steps...)
	}
	return script
}

// Meeting is an operation, and a fault that struck before the cluster had settled from it. Fault is empty if none did.
type Meeting struct{ Operation, Fault string }

// Meetings goes by the steps that ran, and leaves out the faults that found no target.
func (t Trial) Meetings(taken []scenarios.Taken) []Meeting {
	var all []Meeting
	for _, e := range t.episodes {
		var ran, struck []string
		for _, m := range e {
			if len(m.steps) > len(taken) {
				taken = nil
				break
			}
			missed := slices.ContainsFunc(taken[:len(m.steps)], func(s scenarios.Taken) bool { return s.Missed })
			if taken = taken[len(m.steps):]; m.role == fault && !missed {
				struck = append(struck, m.name)
			} else if m.role != fault && m.name != "" {
				ran = append(ran, m.name)
			}
		}
		if len(struck) == 0 {
			struck = []string{""}
		}
		for _, op := range ran {
			for _, f := range struck {
				if meeting := (Meeting{op, f}); !slices.Contains(all, meeting) {
					all = append(all, meeting)
				}
			}
		}
		if len(taken) == 0 {
			break
		}
	}
	return all
}
