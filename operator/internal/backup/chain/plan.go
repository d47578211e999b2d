package chain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// Target is the point to restore. At most one field is set, and the zero value is the latest point.
type Target struct {
	Time     time.Time
	Revision int64
	// Backup is the name of a snapshot, with or without its ID.
	Backup string
}

func (t Target) String() string {
	switch {
	case t.Backup != "":
		return "backup " + t.Backup
	case t.Revision != 0:
		return fmt.Sprint("revision ", t.Revision)
	case !t.Time.IsZero():
		return "time " + FormatTime(t.Time)
	}
	return "the latest point"
}

// Plan says which objects give a target.
type Plan struct {
	History History
	Base    Snapshot
	// Segments hold the revisions after Base, in order. They may overlap Base and each other.
	Segments []Link
	// The replay ends after Revision. If Time is set, it ends sooner, before the first revision of a timed segment that
	// is later than Time.
	Revision int64
	Time     time.Time
}

// PastEndError is the error for a target that is later than all the segments that a history has so far.
type PastEndError struct{ *protocol.Failure }

func (e PastEndError) Unwrap() error { return e.Failure }

// Plan finds the objects for a target. It refuses a target that they do not give exactly.
func (h History) Plan(t Target) (Plan, error) {
	p, err := h.plan(t)
	if err != nil || t.Backup != "" {
		return p, err
	}
	for _, s := range h.Unusable {
		// With garbled metadata only the time is known, which is later than the snapshot's own.
		newer := s.Revision > p.Revision || s.Revision == 0 && s.Time.After(h.lastTime())
		if t == (Target{}) && newer {
			return Plan{}, protocol.Failuref(protocol.SnapshotMissing, "the latest point cannot be restored, since %s; ask for revision %d to get the one before it", s.Why, p.Revision)
		}
		passed := s.Time.After(p.Base.Time) && s.Revision <= p.Revision && (t.Time.IsZero() || !s.Time.After(t.Time))
		if passed && s.belongsToWriter() && s.Auth != h.authAt(p.Base.Time) {
			return Plan{}, protocol.Failuref(protocol.SnapshotMissing, "%s cannot be restored, since %s, and the snapshot before that has other users or roles", t, s.Why)
		}
	}
	return p, nil
}

func (h History) lastTime() time.Time {
	_, to := h.Period()
	return to
}

// authAt returns the revision of etcd's users in the writer's last snapshot up to a time, or zero if it took none.
func (h History) authAt(t time.Time) (auth uint64) {
	for _, s := range h.Snapshots {
		if s.belongsToWriter() && !s.Time.After(t) {
			auth = s.Auth
		}
	}
	return auth
}

func (h History) plan(t Target) (Plan, error) {
	runs := h.runs()
	chains := slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return len(r.snapshots) == 0 })
	switch {
	case t.Backup != "":
		return h.planBackup(t)
	case len(chains) == 0:
		return Plan{}, h.refuse(protocol.SnapshotMissing, "history %s has no snapshot to start from", h.Name)
	case t.Revision != 0:
		return h.planRevision(t, chains)
	case !t.Time.IsZero():
		return h.planTime(t, chains)
	}
	last, end := chains[len(chains)-1], runs[len(runs)-1]
	if last != end {
		return Plan{}, h.refuse(protocol.SnapshotMissing, "the latest point, revision %d, cannot be restored, since revisions %d to %d are missing; ask for revision %d to get the last one before them",
			end.end.Revision, last.end.Revision+1, end.after, last.end.Revision)
	}
	return h.planRevision(Target{Revision: last.end.Revision}, chains)
}

// refuse returns a failure that also names the snapshots which cannot be used, since they may be its cause.
func (h History) refuse(cause protocol.Cause, format string, args ...any) *protocol.Failure {
	f := protocol.Failuref(cause, format, args...)
	if len(h.Unusable) > 0 {
		f.Detail += "; " + h.Unusable[0].Why
	}
	return f
}

// named says whether a snapshot has this name, with or without its ID.
func (s Snapshot) named(name string) bool {
	return s.Path == name || s.Path[:max(0, strings.LastIndex(s.Path, "-"))] == name
}

func (h History) planBackup(t Target) (Plan, error) {
	var found []Snapshot
	var names []string
	for _, s := range h.Snapshots {
		if s.named(t.Backup) {
			found, names = append(found, s), append(names, s.Path)
		}
	}
	if i := slices.IndexFunc(h.Unusable, func(s Unusable) bool { return s.named(t.Backup) }); i >= 0 {
		return Plan{}, protocol.Failuref(protocol.SnapshotMissing, "%s cannot be restored, since %s", t, h.Unusable[i].Why)
	}
	switch len(found) {
	case 0:
		return Plan{}, h.refuse(protocol.SnapshotMissing, "the bucket has no %s", t)
	case 1:
		return Plan{History: h, Base: found[0], Revision: found[0].Revision}, nil
	}
	return Plan{}, h.refuse(protocol.NotRestorable, "several backups had that name, so ask for one of %s", strings.Join(names, ", "))
}

func (h History) planRevision(t Target, chains []*run) (Plan, error) {
	for i, r := range chains {
		switch first := r.start().Revision; {
		case t.Revision < first && i == 0:
			return Plan{}, h.refuse(protocol.NotRestorable, "%s is before the earliest that can be restored, which is %d", t, first)
		case t.Revision < first && !h.hasSegmentsAfter(chains[i-1]):
			return Plan{}, h.notStoredYet(t, chains[i-1])
		case t.Revision < first:
			return Plan{}, h.refuse(protocol.NotRestorable, "%s is in a gap: revisions %d to %d are missing", t, chains[i-1].end.Revision+1, first-1)
		case t.Revision <= r.end.Revision:
			return r.plan(h, t.Revision, func(s Snapshot) bool { return s.Revision <= t.Revision }), nil
		}
	}
	last := chains[len(chains)-1].end.Revision
	if t.Revision <= h.HighestRevision() {
		return Plan{}, h.refuse(protocol.NotRestorable, "%s is in a gap: a segment is missing after revision %d, and no snapshot follows", t, last)
	}
	return Plan{}, PastEndError{h.refuse(protocol.NotRestorable, "%s is past the end: the latest that can be restored is %d", t, last)}
}

func (h History) planTime(t Target, chains []*run) (Plan, error) {
	// A snapshot gives its own moment, even within a gap.
	if i := slices.IndexFunc(h.Snapshots, func(s Snapshot) bool { return s.Time.Equal(t.Time) }); i >= 0 {
		return Plan{History: h, Base: h.Snapshots[i], Revision: h.Snapshots[i].Revision}, nil
	}
	for i, r := range chains {
		switch first := r.start().Time; {
		case t.Time.Before(first) && i == 0:
			return Plan{}, h.refuse(protocol.NotRestorable, "%s is before the earliest that can be restored, which is %s", t, FormatTime(first))
		case t.Time.Before(first) && !h.hasSegmentsAfter(chains[i-1]):
			return Plan{}, h.notStoredYet(t, chains[i-1])
		case t.Time.Before(first):
			return Plan{}, h.refuse(protocol.NotRestorable, "%s is in a gap: nothing was saved between %s and %s", t, FormatTime(chains[i-1].end.Time), FormatTime(first))
		case !t.Time.After(r.end.Time):
			return r.planTime(h, t)
		}
	}
	last := chains[len(chains)-1]
	if last.end.Revision < h.HighestRevision() {
		return Plan{}, h.refuse(protocol.NotRestorable, "%s is in a gap: a segment is missing after %s, and no snapshot follows", t, FormatTime(last.end.Time))
	}
	return Plan{}, PastEndError{h.refuse(protocol.NotRestorable, "%s is past the end: the latest that can be restored is %s", t, FormatTime(last.end.Time))}
}

func (h History) hasSegmentsAfter(r *run) bool {
	end, _ := h.Tail()
	return end.Revision > r.end.Revision
}

// notStoredYet refuses a target that only snapshots follow. That is no gap, since a backup can be stored before the
// segments that lead up to it.
func (h History) notStoredYet(t Target, last *run) error {
	return PastEndError{h.refuse(protocol.NotRestorable, "%s is past the end of continuous backup: the latest point before it that can be restored is revision %d, at %s",
		t, last.end.Revision, FormatTime(last.end.Time))}
}

func (r *run) planTime(h History, t Target) (Plan, error) {
	// The replay must not enter a gap that begins at or after the target, since its revisions have no times to stop at.
	limit := r.end.Revision
	if r.open != nil {
		limit = r.open.Revision
	}
	for _, gap := range slices.Backward(r.gaps) {
		if !t.Time.After(gap.From.Time) {
			limit = gap.From.Revision
		} else if t.Time.Before(gap.To.Time) {
			return Plan{}, h.refuse(protocol.NotRestorable, "%s is in a gap: it is not known when, between %s and %s, revisions %d to %d were written, so ask for one of them by its number",
				t, FormatTime(gap.From.Time), FormatTime(gap.To.Time), gap.From.Revision+1, gap.To.Revision)
		}
	}
	p := r.plan(h, limit, func(s Snapshot) bool { return !s.Time.After(t.Time) })
	if i := slices.IndexFunc(p.Segments, func(s Link) bool { return !s.Untimed && s.From.After(t.Time) }); i >= 0 {
		p.Revision = p.Base.Revision
		if p.Segments = p.Segments[:i]; i > 0 {
			p.Revision = p.Segments[i-1].Through
		}
	}
	p.Time = t.Time
	return p, nil
}

// plan starts from the last snapshot that fits, of which there must be one, and goes up to the given revision.
func (r *run) plan(h History, revision int64, fits func(Snapshot) bool) Plan {
	p := Plan{History: h}
	for _, s := range r.snapshots {
		if fits(s) {
			p.Base = s
		}
	}
	p.Revision = max(revision, p.Base.Revision)
	reached := p.Base.Revision
	for _, s := range r.links {
		if s.Through > reached && reached < p.Revision {
			p.Segments, reached = append(p.Segments, s), s.Through
		}
	}
	return p
}

// Without returns a plan for the same point that starts from an earlier snapshot. ok is false if there is none.
func (p Plan) Without(base Snapshot) (_ Plan, ok bool) {
	h, target := p.History, Target{Time: p.Time}
	if p.Time.IsZero() {
		target.Revision = p.Revision
	}
	h.Snapshots = slices.DeleteFunc(slices.Clone(h.Snapshots), func(s Snapshot) bool { return s.Path == base.Path })
	h.Unusable = append(slices.Clip(h.Unusable), Unusable{Snapshot: base})
	other, err := h.Plan(target)
	return other, err == nil
}
