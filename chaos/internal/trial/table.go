// Package trial composes random scenarios, called trials, from a table of operations and a table of faults. It orders them
// so that every pair of the two comes up early, and it shrinks a trial that fails.
package trial

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// row is one kind of operation or fault. To add one, add a row to operations or to faults.
type row struct {
	// name identifies the row's kind in --only, --faults and the report. Several rows may share a name.
	name string
	// weight is how often the row is picked, relative to the others that apply, where the trial's objective leaves a
	// choice.
	weight int
	// when, if set, says whether the row applies.
	when func(*model) bool
	// steps returns the row's steps and updates the model. They must stay valid if a shrink drops any earlier row of the
	// trial.
	steps func(*model) []string
	// severity is how severe a fault is. For an operation, it is the most severe fault that may be combined with it.
	severity severity
	// reasons are those that the operator is expected to give because of the row. They steer the hunt, and are no check.
	reasons []string

	// A slow operation waits for the five seconds that etcd requires between changes of membership. An operation that is
	// alone begins on a settled cluster, with no other operation beside it. No phase follows a row that is last.
	slow, alone, last bool
	// No fault comes before an undisturbed operation. A late fault acts on what the operator has done, and so is injected
	// well into the operation. A fragile fault tests little unless the faults beside it are minor.
	undisturbed, late, fragile bool
}

func (r row) applies(m *model) bool { return r.when == nil || r.when(m) }

// severity ranks faults by the harm that they can do.
type severity int

const (
	// minor is a fault that lets the operator go on with its work.
	minor severity = iota
	// outage is a fault that may block everything until it ends.
	outage
	// loss is a fault that destroys the data of a member.
	loss
)

// storage is where the members keep their data.
type storage int

const (
	claims storage = iota
	sharedClaim
	temporary
)

// model is what the composer knows of the cluster at the current point of a trial, together with its source of randomness.
type model struct {
	*rand.Rand
	size    int
	storage storage
	// gibibytes and class are the size and the storage class of the claims.
	gibibytes int
	class     string
	encrypted bool
	// patch is the patch number of the etcd version.
	patch int
	// These are true once the spec has had a backup volume, a schedule, and the changePolicy Replace.
	backups, scheduled, replaces bool
	// edits is a counter that makes each rollout, backup and renewal differ from the last.
	edits int

	// These are reset whenever the cluster settles. smallest and largest are the sizes that it may have until it settles
	// again, and tolerableLosses is how many more members may lose their data.
	smallest, largest, tolerableLosses int
	// onlyMinorFaults is true while nothing but minor faults has happened, and moved once a move to other storage has
	// begun. If majorityLoss is true, the faults may destroy more than the promises cover.
	onlyMinorFaults, moved, majorityLoss bool
}

// begin resets the model for a new phase, which starts on a settled cluster.
func (m *model) begin() {
	m.smallest, m.largest, m.tolerableLosses = m.size, m.size, (m.size-1)/2
	m.onlyMinorFaults, m.moved, m.majorityLoss = false, false, false
}

// pod returns the quoted name of a random member.
func (m *model) pod() string { return m.pods(1)[0] }

func (m *model) pods(count int) []string {
	var names []string
	for _, ordinal := range m.Perm(m.largest)[:count] {
		names = append(names, fmt.Sprintf(`"demo-%d"`, ordinal))
	}
	return names
}

// target returns the phrase for the pods that a fault acts on. That is most often one pod, and otherwise the leader or
// every pod.
func (m *model) target() string {
	return oneOf(m, "pod "+m.pod(), "pod "+m.pod(), "pod "+m.pod(), "the leader", "the leader", "every pod")
}

// lose returns the quoted name of a random member that is about to lose its data, and counts that loss.
func (m *model) lose() string {
	m.tolerableLosses--
	return m.pod()
}

func oneOf[T any](m *model, choices ...T) T { return choices[m.IntN(len(choices))] }

// fixedSteps returns the steps function for a row whose steps never vary.
func fixedSteps(steps ...string) func(*model) []string { return func(*model) []string { return steps } }

// stepf formats a single step.
func stepf(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

// Operations names the kinds of operation.
func Operations() []string { return append([]string{create}, names(operations())...) }

// Faults names the kinds of fault.
func Faults() []string { return names(faults()) }

func names(rows []row) []string {
	var all []string
	for _, r := range rows {
		all = append(all, r.name)
	}
	return slices.Compact(all)
}

// Mix selects the kinds of operation and fault that trials are composed of. An empty list selects every kind.
type Mix struct {
	Operations []string `json:"only,omitempty"`
	// Faults may also be just "none".
	Faults []string `json:"faults,omitempty"`
}

// Check refuses names that are in no table.
func (x Mix) Check() error {
	for _, name := range x.Operations {
		if !slices.Contains(Operations(), name) {
			return fmt.Errorf("--only: %q is no operation: they are %s", name, strings.Join(Operations(), ", "))
		}
	}
	for _, name := range x.Faults {
		if !slices.Contains(Faults(), name) && (name != "none" || len(x.Faults) > 1) {
			return fmt.Errorf("--faults: %q is no fault: give none alone, or some of %s", name, strings.Join(Faults(), ", "))
		}
	}
	return nil
}

// Equal says whether two mixes name the same kinds, in any order.
func (x Mix) Equal(other Mix) bool {
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return slices.Equal(set(x.Operations), set(other.Operations)) && slices.Equal(set(x.Faults), set(other.Faults))
}

func allows(chosen []string, name string) bool {
	return len(chosen) == 0 || slices.Contains(chosen, name)
}

// filter gives the rows that fit, in a new slice.
func filter(rows []row, fits func(row) bool) []row {
	var kept []row
	for _, r := range rows {
		if fits(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// pick draws by weight one of the rows that fit. It is false if there is none.
func (m *model) pick(rows []row, fits func(row) bool) (picked row, ok bool) {
	total := 0
	for _, r := range rows {
		if fits(r) {
			if total += r.weight; m.IntN(total) < r.weight {
				picked = r
			}
		}
	}
	return picked, total > 0
}

func shuffled[T any](chance *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	chance.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
