package chain

import (
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// Link is a segment as a part of a chain. Its revisions above Through are taken from later links, which have their times.
type Link struct {
	Segment
	Through int64
}

// run is a longest stretch of revisions that segments hold with none missing, or the revision of a lone snapshot.
type run struct {
	// after is the revision before the first.
	after int64
	// links are segments that together hold every revision, in order. They may overlap, if two writers ran at once.
	links []Link
	// end has the last revision, and the last time that can be restored.
	end protocol.Point
	// gaps are the periods in which the revisions' times are unknown. open is one whose end is not known yet.
	gaps []protocol.Gap
	open *protocol.Point
	// followed is false for a lone snapshot.
	followed bool
	// check is the [Checksum] of the last revision, or zero.
	check     uint32
	snapshots []Snapshot
}

// runs groups the history's segments and snapshots, in the order of their revisions. A run with a snapshot is a chain.
func (h History) runs() []*run {
	var all []*run
	for rest := h.Segments; len(rest) > 0; {
		r := &run{after: rest[0].After, end: protocol.Point{Revision: rest[0].After}, followed: true}
		all, rest = append(all, r), r.extend(rest)
	}
	for _, s := range h.Snapshots {
		i := slices.IndexFunc(all, func(r *run) bool { return s.Revision <= r.end.Revision })
		if i < 0 {
			i = len(all)
		}
		if i == len(all) || s.Revision < all[i].after {
			all = slices.Insert(all, i, &run{after: s.Revision, end: protocol.Point{Revision: s.Revision}})
		}
		r := all[i]
		// Where there are segments, only they say for how long a revision was current. The writer may yet begin a gap at the
		// end of its last one, which would take back any time that a later snapshot had added.
		if len(r.snapshots) == 0 || !r.followed {
			r.end.Time = later(r.end.Time, s.Time)
		}
		r.snapshots = append(r.snapshots, s)
	}
	return all
}

// extend adds segments for as long as they connect, and returns those that are left.
func (r *run) extend(rest []Segment) []Segment {
	var candidates []Segment
	for {
		for len(rest) > 0 && rest[0].After <= r.end.Revision {
			candidates, rest = append(candidates, rest[0]), rest[1:]
		}
		for _, s := range candidates {
			// A timed segment that ends here shows for how long this revision was current.
			if s.Last == r.end.Revision && !s.Untimed {
				r.confirm(s)
			}
		}
		candidates = slices.DeleteFunc(candidates, func(s Segment) bool { return s.Last <= r.end.Revision })
		if len(candidates) == 0 {
			return rest
		}
		next := candidates[0]
		for _, s := range candidates {
			if next.Untimed && !s.Untimed || next.Untimed == s.Untimed && s.Last > next.Last {
				next = s
			}
		}
		link := Link{next, next.Last}
		for _, s := range rest {
			if !next.Untimed || s.After >= link.Through {
				break
			} else if !s.Untimed {
				link.Through = s.After
			}
		}
		r.link(link)
	}
}

// link appends a segment that holds the next revision.
func (r *run) link(s Link) {
	switch {
	case s.Untimed && r.open == nil:
		r.end.Time = later(r.end.Time, s.From)
		r.open = new(r.end)
	case !s.Untimed:
		r.closeGap(s.From)
	}
	r.links, r.end.Revision, r.check = append(r.links, s), s.Through, 0
	if s.Through == s.Last {
		r.check = s.Check
	}
}

// confirm takes the times of a timed segment that ends at the run's last revision.
func (r *run) confirm(s Segment) {
	r.closeGap(s.From)
	r.end.Time, r.check = later(r.end.Time, s.To), max(r.check, s.Check)
}

// closeGap ends the open gap, if there is one, at a time when the run's last revision was current.
func (r *run) closeGap(at time.Time) {
	if r.open != nil {
		r.end.Time = later(r.end.Time, at)
		r.gaps, r.open = append(r.gaps, protocol.Gap{From: *r.open, To: r.end}), nil
	}
}

// start returns the first point of a chain.
func (r *run) start() protocol.Point {
	return protocol.Point{Time: r.snapshots[0].Time, Revision: r.snapshots[0].Revision}
}

// Window returns what continuous backup can restore, or nil if there is nothing. It leaves out lone snapshots.
func (h History) Window() *protocol.Window {
	var w *protocol.Window
	for _, r := range h.runs() {
		if !r.followed || len(r.snapshots) == 0 {
			continue
		}
		start := r.start()
		if w == nil {
			w = &protocol.Window{Earliest: start}
		} else {
			w.Gaps = append(w.Gaps, protocol.Gap{From: w.Latest, To: start, Lost: start.Revision > w.Latest.Revision+1})
		}
		w.Latest, w.LastWrite = r.end, start.Time
		if n := len(r.links); n > 0 {
			w.LastWrite = later(w.LastWrite, r.links[n-1].To)
		}
		for _, gap := range r.gaps {
			if gap.From.Time.Before(start.Time) {
				gap.From = start
			}
			if gap.To.Time.After(gap.From.Time) {
				w.Gaps, w.LastWrite = append(w.Gaps, gap), later(w.LastWrite, gap.To.Time)
			}
		}
	}
	return w
}

// Tail returns where a writer goes on: the last revision in any segment, the last time that is accounted for, and that
// revision's [Checksum]. The revision is zero if there are no segments.
func (h History) Tail() (end protocol.Point, check uint32) {
	if r := h.tail(); r != nil {
		return r.end, r.check
	}
	return protocol.Point{}, 0
}

func (h History) tail() *run {
	for _, r := range slices.Backward(h.runs()) {
		if r.followed {
			return r
		}
	}
	return nil
}

// HighestRevision returns the highest revision in any snapshot or segment.
func (h History) HighestRevision() int64 {
	if runs := h.runs(); len(runs) > 0 {
		return runs[len(runs)-1].end.Revision
	}
	return 0
}

// Period returns the first and the last time at which anything in the history was written.
func (h History) Period() (from, to time.Time) {
	var times []time.Time
	for _, s := range h.Snapshots {
		times = append(times, s.Time)
	}
	for _, s := range h.Segments {
		times = append(times, s.To)
	}
	if len(times) == 0 {
		return from, to
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}
