package step

import (
	"cmp"
	"fmt"
)

// Note is a reason with its message, for a condition or an event. The zero value means that there is nothing to say.
type Note struct{ Reason, Message string }

// Notef makes a note with a formatted message.
func Notef(reason, format string, args ...any) Note {
	return Note{reason, fmt.Sprintf(format, args...)}
}

// IsSet says whether the note has anything to say.
func (n Note) IsSet() bool { return n.Reason != "" }

// Findings are what the steps have to tell the user. Package status turns them into conditions.
type Findings struct {
	// Progress is the work that is under way. It makes the condition Progressing true.
	Progress Finding
	// Outage is a restart that is about to interrupt service. It is shown in place of any other progress.
	Outage Finding
	// Blocked is what keeps the operator from applying the spec. It makes Progressing false.
	Blocked Finding
	// These four make the conditions of the same names true.
	Degraded, ResizeBlocked, DeletionBlocked, BackupFailed Finding
}

// then merges in the findings of a later step. A new field needs its line here, and a test fails without it.
func (f Findings) then(later Findings) Findings {
	return Findings{
		Progress:        f.Progress.then(later.Progress),
		Outage:          f.Outage.then(later.Outage),
		Blocked:         f.Blocked.then(later.Blocked),
		Degraded:        f.Degraded.then(later.Degraded),
		ResizeBlocked:   f.ResizeBlocked.then(later.ResizeBlocked),
		DeletionBlocked: f.DeletionBlocked.then(later.DeletionBlocked),
		BackupFailed:    f.BackupFailed.then(later.BackupFailed),
	}
}

// Finding is the reason and message for one condition. Of all the notes that the steps offer, the first is shown,
// unless a later step overrides it.
type Finding struct {
	Note
	overrides bool
}

// Offer sets the note, unless this step or an earlier one has set it already.
func (f *Finding) Offer(reason, format string, args ...any) {
	f.OfferNote(Notef(reason, format, args...))
}

// OfferNote is like Offer, but takes a Note. It ignores the zero Note.
func (f *Finding) OfferNote(n Note) { f.Note = cmp.Or(f.Note, n) }

// Override sets the note, whatever this step or an earlier one has said.
func (f *Finding) Override(reason, format string, args ...any) {
	*f = Finding{Notef(reason, format, args...), true}
}

// Clear drops whatever this step or an earlier one has said.
func (f *Finding) Clear() { *f = Finding{overrides: true} }

func (f Finding) then(later Finding) Finding {
	if later.overrides {
		return later
	}
	f.OfferNote(later.Note)
	return f
}
