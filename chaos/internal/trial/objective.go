package trial

import (
	"math/rand/v2"
	"slices"
)

const (
	// mostFaults is the largest number of faults that one scenario is planned to combine with its operation.
	mostFaults = 3
	// racesPerTurn is how many scenarios from knownRaces are added after each pass through the list of operations.
	racesPerTurn = 3
)

// objective is what one random scenario must contain: an operation (such as scaling), and some kinds of fault that are
// injected before the cluster has reached its spec again.
type objective struct {
	// rows are the variants of the operation. The first is preferred.
	rows   []row
	faults []string
	// If knownRace is true, exactly the listed faults are injected, in order, on a cluster of size members. If
	// majorityLoss is true, they may destroy the data of a majority of the members.
	knownRace, majorityLoss bool
	size                    int
	// finalPowerCut ends the scenario with a power cut, if the mix allows that fault.
	finalPowerCut bool
}

// knownRaces returns the combinations of an operation and faults that the operator's design is most concerned with.
// Each needs an order or a cluster size that random choice seldom gives, and may not expose a bug at the first try, so
// they are repeated throughout a run of fuzz.
func knownRaces() []objective {
	knownRace := func(operation string, size int, faults ...string) objective {
		rows := filter(append(operations(), creation()), func(r row) bool { return r.name == operation })
		return objective{rows: rows, faults: faults, knownRace: true, majorityLoss: size == 1, size: size}
	}
	thenPowerCut := func(a objective) objective {
		a.finalPowerCut = true
		return a
	}
	return []objective{
		// The only member loses its data while its ConfigMap still authorizes it to bootstrap the cluster.
		knownRace(create, 1, "late-configmap", "wipe"),
		// The only member loses its data after the cluster is ready, and must not start again as an empty cluster.
		knownRace(idle, 1, "wipe"),
		// An old delete request arrives again when a new object has the same name. In a rollout that does harm only
		// while another member is down, so the fault is injected three times.
		knownRace("rollout", 3, "late-deletions", "late-deletions", "late-deletions"),
		knownRace("recreate", 3, "late-deletions"),
		// A member's files are damaged, and nothing else triggers a reconcile. What is set aside must then be
		// on the disk.
		thenPowerCut(knownRace(idle, 3, "damage")),
		knownRace(idle, 3, "roll-back"),
		// Members that join after a recovery may replay the log or be sent the database, and must agree either way.
		thenPowerCut(knownRace(recoverQuorum, 3)),
		// A backup that is complete must be on the disk.
		thenPowerCut(knownRace("backup", 1)),
		// So must restored data that a member serves.
		thenPowerCut(knownRace("restore", 1)),
	}
}

// storeRaces are the known races of continuous backup. They come first in a round, since few other trials have an object
// store.
func storeRaces() []objective {
	return []objective{
		// An upload fails, and a second writer then stores the same revisions in other segments.
		{rows: []row{following()}, faults: []string{"store-fails", "two-writers"}, knownRace: true, size: 1},
		// The writer starts again from what its retention has left.
		{rows: []row{pruning()}, faults: []string{"kill-writer"}, knownRace: true, size: 1},
	}
}

// planRound returns what each scenario of one round must contain. A round covers every variant of every operation, and
// every possible pair of an operation and a fault. The operations take turns. The order and the grouping of the faults
// are random, but the number of scenarios is always the same.
func (p *Plan) planRound(chance *rand.Rand) []objective {
	var queues [][]objective
	turns := 0
	for _, name := range Operations() {
		if rows := filter(append([]row{creation()}, p.operations...), func(r row) bool { return r.name == name }); allows(p.mix.Operations, name) {
			queues = append(queues, p.objectivesFor(chance, shuffled(chance, rows)))
			turns = max(turns, len(queues[len(queues)-1]))
		}
	}
	races := slices.DeleteFunc(append(storeRaces(), shuffled(chance, knownRaces())...), func(a objective) bool {
		return !allows(p.mix.Operations, a.rows[0].name) || slices.ContainsFunc(a.faults, func(name string) bool { return !allows(p.mix.Faults, name) })
	})
	var round []objective
	for turn := range turns {
		var objectives []objective
		for _, queue := range queues {
			if turn < len(queue) {
				objectives = append(objectives, queue[turn])
			}
		}
		round = append(round, shuffled(chance, objectives)...)
		// Add known races, but fewer in the last turns, where few operations are left.
		for i := range min(racesPerTurn, len(races), (len(objectives)+1)/2) {
			round = append(round, races[(turn*racesPerTurn+i)%len(races)])
		}
	}
	return round
}

// objectivesFor plans the scenarios for one operation, whose variants are rows. It splits the faults into groups, and
// gives the groups to the variants in turn. The second scenario has no fault, since a fault can excuse or hide what the
// operator does wrong by itself.
func (p *Plan) objectivesFor(chance *rand.Rand, rows []row) []objective {
	meets := func(op row, name string) bool {
		return slices.ContainsFunc(p.faults, func(f row) bool { return f.name == name && canCombine(op, f) })
	}
	kinds := filter(p.faults, func(f row) bool { return slices.ContainsFunc(rows, func(op row) bool { return canCombine(op, f) }) })
	kinds = slices.CompactFunc(kinds, func(a, b row) bool { return a.name == b.name })
	groups := group(chance, kinds)
	if name := rows[0].name; len(groups) == 0 || name != idle && name != create {
		groups = slices.Insert(groups, min(1, len(groups)), nil)
	}
	for len(groups) < len(rows) {
		groups = append(groups, groups[chance.IntN(len(groups))])
	}
	var objectives []objective
	for _, faults := range groups {
		// Use the least recently used variant of the operation that allows all these faults, and move it to the end of
		// rows.
		i := max(0, slices.IndexFunc(rows, func(op row) bool {
			return !slices.ContainsFunc(faults, func(name string) bool { return !meets(op, name) })
		}))
		rest := slices.Concat(rows[:i], rows[i+1:])
		objectives = append(objectives, objective{rows: slices.Concat(rows[i:i+1], rest), faults: faults})
		rows = append(rest, rows[i])
	}
	return objectives
}

// group splits the kinds of fault into groups that can be injected together. A group has at most one fault that
// destroys data, and a fault marked fragile is grouped only with faults of minor severity.
func group(chance *rand.Rand, kinds []row) [][]string {
	of := func(s severity) []row {
		return shuffled(chance, filter(kinds, func(f row) bool { return f.severity == s }))
	}
	minors := of(minor)
	var closed, open [][]string
	for _, f := range of(loss) {
		if f.fragile {
			some := minors[:min(mostFaults-1, len(minors))]
			closed, minors = append(closed, append(names(some), f.name)), minors[len(some):]
		} else {
			open = append(open, []string{f.name})
		}
	}
	for _, f := range shuffled(chance, slices.Concat(minors, of(outage))) {
		i := slices.IndexFunc(open, func(g []string) bool { return len(g) < mostFaults })
		if i < 0 {
			i, open = len(open), append(open, nil)
		}
		open[i] = append(open[i], f.name)
	}
	return shuffled(chance, slices.Concat(closed, open))
}
