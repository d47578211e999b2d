package mutants

import "strings"

// The promises, as a failure names them.
const (
	durable     = "broken promise Durable"
	oneHistory  = "broken promise One history"
	quorum      = "broken promise Quorum"
	consent     = "broken promise Consent"
	convergence = "broken promise Convergence"
	rest        = "broken promise Rest"
)

// fuzz is narrowed to the operations and faults that bear on a bug, to save time. It is given no scenario.
func fuzz(operations, faults string) []string {
	return []string{"fuzz", "--only=" + operations, "--faults=" + faults}
}

func crashpoints(task string) []string {
	return []string{"crashpoints", "--tags=@crashpoints && @" + task}
}

func edit(file, old, replacement string) Edit {
	return Edit{"operator/internal/" + file, old, replacement}
}

// All lists the mutants. Each edit is as short as it can be, so that it outlives changes around it.
func All() []Mutant {
	const ownVolume = `seat.Volume == found.Volume ||`
	return []Mutant{{
		Name: "found-again", Bug: "the agent founds again on a blank volume",
		Hunt: fuzz("idle", "wipe"), Signs: []string{oneHistory, durable, convergence},
		Edits: []Edit{
			edit("agent/look.go", ownVolume, ownVolume+` seat.Grant == nil ||`),
			edit("agent/look.go", `hasData || grant == nil ||`, `hasData ||`),
			edit("agent/run.go", `grant != nil && grant.Kind == plan.Found`, `grant == nil || grant.Kind == plan.Found`),
		},
	}, {
		Name: "loose-grant", Bug: "a grant is not tied to its volume",
		Hunt: fuzz("create", "late-configmap,wipe"), Signs: []string{durable, oneHistory},
		Edits: []Edit{edit("agent/look.go", ownVolume, ownVolume+` seat.Grant != nil ||`)},
	}, {
		Name: "no-precondition", Bug: "a deletion has no precondition",
		Hunt: fuzz("rollout", "late-deletions"), Signs: []string{quorum},
		Edits: []Edit{edit("action/action.go", `	if a.Orphan {`, "	options.Preconditions = nil\n	if a.Orphan {")},
	}, {
		Name: "two-at-once", Bug: "a member is restarted before the last one is back",
		Hunt: fuzz("rollout", "none"), Signs: []string{quorum},
		Edits: []Edit{edit("decide/roll.go", `case !d.othersSteady(m):`, `case len(d.strangers) > 0:`)},
	}, {
		Name: "state-in-memory", Bug: "the learner to promote is kept only in memory",
		Hunt: crashpoints("repair"), Signs: []string{"FAILED with a crash"},
		Edits: []Edit{
			edit("etcdcluster/reconciler.go", `type Reconciler struct {`, "type Reconciler struct {\n	learner string"),
			edit("etcdcluster/reconciler.go", `	case action.Change:`, `	case action.Change:
		if add, ok := a.(action.AddLearner); ok {
			r.learner = add.Member
		} else if promote, ok := a.(action.Promote); ok && promote.Member != r.learner {
			return nil
		}`),
		},
	}, {
		Name: "early-release", Bug: "the finalizer goes before the last objects do",
		Hunt: crashpoints("delete"), Signs: []string{"FAILED with a crash"},
		Edits: []Edit{edit("decide/finalize.go", "if !d.tearDown(d.trimmings()) {\n		d.release()\n	}", "d.release()\n	d.tearDown(d.trimmings())")},
	}, {
		Name: "pods-first", Bug: "a scale-down stops pods before their members are removed",
		Hunt: fuzz("scale", "none"), Signs: []string{quorum, convergence},
		Edits: []Edit{edit("decide/seats.go", `d.seated(m) || m.peer != nil || seeking`, `seeking`)},
	}, {
		Name: "no-learner", Bug: "a member joins as a voter",
		Hunt: fuzz("scale", "none"), Signs: []string{convergence},
		Edits: []Edit{edit("members/change.go", `IsLearner: true`, `IsLearner: false`)},
	}, {
		Name: "retain-deletes", Bug: "deletionPolicy Retain deletes the claims",
		Hunt: fuzz("delete", "none"), Signs: []string{consent},
		Edits: []Edit{edit("decide/finalize.go", `if policy != v1alpha1.DeletionRetain {`, `if policy != "" {`)},
	}, {
		Name: "scale-deletes", Bug: "whenScaled Retain deletes the claims",
		Hunt: fuzz("scale", "none"), Signs: []string{consent},
		Edits: []Edit{edit("decide/move.go", `departed && d.policies().WhenScaled == v1alpha1.ScaleDelete`, `departed`)},
	}, {
		Name: "silent-outage", Bug: "a small cluster is restarted with no word of the outage",
		Hunt: fuzz("rollout", "none"), Signs: []string{quorum},
		Edits: []Edit{edit("decide/roll.go", `case d.voters() < 3:`, `case d.voters() < 1:`)},
	}, {
		Name: "restless", Bug: "the budget is compared with the server's fields in it",
		Hunt: fuzz("create", "none"), Signs: []string{rest},
		Edits: []Edit{edit("decide/workload.go", `DeepEqual(d.Budget.Spec, want.Spec)`, `DeepEqual(d.Budget, want)`)},
	}, {
		Name: "unread-files", Bug: "the agent does not read the files after a crash",
		Hunt: fuzz("idle", "damage"), Signs: []string{convergence},
		Edits: []Edit{edit("agent/look.go", `(a.restarted || p.Hold)`, `p.Hold`)},
	}, {
		Name: "unseen-rollback", Bug: "a member that was rolled back is left to crash",
		Hunt: fuzz("idle", "roll-back"), Signs: []string{convergence},
		Edits: []Edit{edit("decide/roster.go", `rolledBack.MatchString(exit.Message)`, `rolledBack.MatchString(exit.Reason)`)},
	}, {
		Name: "erased", Bug: "doubtful data is erased, not set aside",
		Hunt: []string{"run", "--tags=@crashpoints && @repair"}, Signs: []string{"expected a volume that has set-aside"},
		Edits: []Edit{edit("volume/aside.go", `rename(from, filepath.Join(to, filepath.Base(from)))`, `os.RemoveAll(from)`)},
	}}
}

func (m Mutant) hunt() string { return strings.Join(m.Hunt, " ") }
