package chain

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

func at(second int64) time.Time { return time.Unix(1_800_000_000+second, 0).UTC() }

func timed(after, last, from, to int64) Segment {
	s := Span{After: after, Last: last, From: at(from), To: at(to)}
	return Segment{Span: s, Name: s.name(nil, "")}
}

func untimed(after, last, from, to int64) Segment {
	s := timed(after, last, from, to)
	s.Untimed = true
	return s
}

func taken(kind Kind, revision, second int64) Snapshot {
	s := Snapshot{Kind: kind}
	s.Path, s.Revision, s.Time = fmt.Sprint("backup", revision, "-id"), revision, at(second)
	return s
}

func historyOf(token string, snapshots []Snapshot, segments ...Segment) History {
	return Listing{Folder: Folder{Cluster: "ns/demo", Token: token}, Snapshots: snapshots, Segments: segments}.Present()
}

func point(revision, second int64) protocol.Point {
	return protocol.Point{Time: at(second), Revision: revision}
}

func TestTheWindowHasEveryGap(t *testing.T) {
	base := []Snapshot{taken(Continuous, 10, 100)}
	for name, c := range map[string]struct {
		history History
		latest  protocol.Point
		gaps    []protocol.Gap
	}{
		"an idle cluster": {historyOf("a", base, timed(10, 10, 99, 500)), point(10, 500), nil},
		"two writers":     {historyOf("a", base, timed(10, 20, 99, 110), timed(10, 15, 99, 105), timed(15, 30, 105, 120)), point(30, 120), nil},
		"a second writer that came late": {
			historyOf("a", base, timed(10, 20, 99, 110), untimed(10, 18, 99, 109), timed(18, 30, 109, 120)), point(30, 120), nil,
		},
		"a writer that has caught up": {
			historyOf("a", base, timed(10, 20, 99, 110), untimed(20, 25, 115, 130), untimed(25, 30, 115, 131), timed(30, 30, 132, 140)),
			point(30, 140), []protocol.Gap{{From: point(20, 115), To: point(30, 132)}},
		},
		"a writer that is catching up": {historyOf("a", base, timed(10, 20, 99, 110), untimed(20, 25, 115, 130)), point(25, 115), nil},
		"a segment that is missing":    {historyOf("a", base, timed(10, 20, 99, 110), timed(25, 30, 115, 120)), point(20, 110), nil},
		"a snapshot after it": {
			historyOf("a", append(base, taken(Continuous, 28, 118)), timed(10, 20, 99, 110), timed(25, 30, 115, 120)),
			point(30, 120), []protocol.Gap{{From: point(20, 110), To: point(28, 118), Lost: true}},
		},
		"a later snapshot of the last revision":    {historyOf("a", append(base, taken(Continuous, 20, 113)), timed(10, 20, 99, 110)), point(20, 110), nil},
		"a snapshot that is ahead of the segments": {historyOf("a", append(base, taken(OnDemand, 50, 200)), timed(10, 20, 99, 110)), point(20, 110), nil},
	} {
		w := c.history.Window()
		require.Equal(t, []protocol.Point{point(10, 100), c.latest}, []protocol.Point{w.Earliest, w.Latest}, name)
		require.Equal(t, c.gaps, w.Gaps, name)
	}
	require.Nil(t, historyOf("a", nil, timed(10, 20, 99, 110)).Window())
}

func TestAPointThatOnlyBackupsFollowIsPastTheEndAndNotInAGap(t *testing.T) {
	snapshots := []Snapshot{taken(Continuous, 10, 100), taken(OnDemand, 50, 200)}
	for _, target := range []Target{{Revision: 30}, {Time: at(150)}} {
		for _, segments := range [][]Segment{nil, {timed(10, 20, 99, 110)}} {
			_, err := historyOf("a", snapshots, segments...).Plan(target)
			require.ErrorAs(t, err, new(PastEndError), target)
			require.ErrorContains(t, err, "past the end", target)
		}
		for _, later := range []Segment{timed(40, 45, 170, 180), timed(50, 60, 200, 210)} {
			_, err := historyOf("a", snapshots, timed(10, 20, 99, 110), later).Plan(target)
			require.NotErrorAs(t, err, new(PastEndError), target)
			require.ErrorContains(t, err, "is in a gap", target)
		}
	}
}

// written is the second at which a revision is written in a random history.
func written(revision int64) int64 { return 10 * revision }

// randomHistory has the segments of up to two writers that are at times behind, of which some are missing, and snapshots.
func randomHistory(chance *rand.Rand) History {
	var segments []Segment
	var snapshots []Snapshot
	for range 1 + chance.IntN(2) {
		for after, behindSince := 1+chance.Int64N(10), int64(0); after < 60; {
			last := after + chance.Int64N(6)
			s := timed(after, last, written(after)+1, written(last)+1+chance.Int64N(8))
			if last > after && chance.IntN(5) == 0 {
				behindSince = cmp.Or(behindSince, written(after)+1)
				s = untimed(after, last, behindSince, written(last)+chance.Int64N(30))
			} else {
				behindSince = 0
			}
			if after = last; chance.IntN(12) > 0 {
				segments = append(segments, s)
			}
		}
	}
	for range 1 + chance.IntN(5) {
		revision := 1 + chance.Int64N(65)
		snapshots = append(snapshots, taken([]Kind{Continuous, Daily, Scheduled, OnDemand}[chance.IntN(4)], revision, written(revision)+5))
	}
	return historyOf("a", snapshots, segments...)
}

// replayed returns the revision at which a replay of the plan would end, and fails if it would skip one.
func replayed(t *testing.T, p Plan) int64 {
	revision := p.Base.Revision
	for _, s := range p.Segments {
		require.LessOrEqual(t, s.After, revision)
		for revision < min(s.Through, p.Revision) {
			if !p.Time.IsZero() && !s.Untimed && at(written(revision+1)).After(p.Time) {
				return revision
			}
			revision++
		}
	}
	return revision
}

func TestATargetIsGivenExactlyOrRefusedAndWhatIsOfferedIsGiven(t *testing.T) {
	for seed := range uint64(150) {
		h := randomHistory(rand.New(rand.NewPCG(seed, 0)))
		w := h.Window()
		offered := func(is func(protocol.Point) int, lostOnly bool) bool {
			return w != nil && is(w.Earliest) >= 0 && is(w.Latest) <= 0 &&
				!slices.ContainsFunc(w.Gaps, func(g protocol.Gap) bool { return is(g.From) > 0 && is(g.To) < 0 && (g.Lost || !lostOnly) })
		}
		for revision := int64(1); revision < 70; revision++ {
			if p, err := h.Plan(Target{Revision: revision}); err == nil {
				require.Equal(t, revision, replayed(t, p), "seed %d", seed)
			} else {
				require.False(t, offered(func(p protocol.Point) int { return int(revision - p.Revision) }, true), "seed %d: %v", seed, err)
			}
		}
		for second := int64(10); second < 700; second++ {
			if p, err := h.Plan(Target{Time: at(second)}); err == nil {
				require.Equal(t, second/10, replayed(t, p), "seed %d, second %d", seed, second)
			} else {
				require.False(t, offered(func(p protocol.Point) int { return at(second).Compare(p.Time) }, false), "seed %d: %v", seed, err)
			}
		}
	}
}

func TestATimeThatWasOfferedIsStillGivenOnceLaterSegmentsAreStored(t *testing.T) {
	for seed := range uint64(150) {
		h := randomHistory(rand.New(rand.NewPCG(seed, 2)))
		for stored := range h.Segments {
			w := historyOf("a", h.Snapshots, h.Segments[:stored]...).Window()
			if w == nil {
				continue
			}
			for _, offered := range []time.Time{w.Latest.Time, w.Latest.Time.Add(-time.Second)} {
				inGap := slices.ContainsFunc(w.Gaps, func(g protocol.Gap) bool { return offered.After(g.From.Time) && offered.Before(g.To.Time) })
				if !inGap && !offered.Before(w.Earliest.Time) {
					_, err := h.Plan(Target{Time: offered})
					require.NoError(t, err, "seed %d, offered after %d segments", seed, stored)
				}
			}
		}
	}
}

func TestRetentionKeepsEveryPointAfterItsCutoff(t *testing.T) {
	erased := 0
	for seed := range uint64(300) {
		chance := rand.New(rand.NewPCG(seed, 1))
		h, r := randomHistory(chance), Retention{MaxBackups: 1 + chance.IntN(2), MaxAge: time.Duration(chance.IntN(2)*chance.IntN(700)) * time.Second}
		kept, expired := r.Split(h, at(700))
		erased += len(expired.Segments)
		for _, s := range expired.Snapshots {
			require.True(t, s.belongsToWriter(), "seed %d", seed)
		}
		for second := int64(10); second < 700; second += 3 {
			if _, err := h.Plan(Target{Time: at(second)}); err == nil && !at(second).Before(r.cutoff(h, at(700))) {
				p, err := kept.Plan(Target{Time: at(second)})
				require.NoError(t, err, "seed %d", seed)
				require.Equal(t, second/10, replayed(t, p), "seed %d", seed)
			}
		}
	}
	require.Positive(t, erased)
}

func TestWhenTheWriterTakesASnapshot(t *testing.T) {
	own, written, idle := []Snapshot{taken(Continuous, 10, 100)}, timed(10, 20, 99, 110), timed(10, 10, 99, 110)
	for name, c := range map[string]struct {
		history   History
		retention Retention
		auth      uint64
		second    int64
		want      Kind
	}{
		"it has one":                          {history: historyOf("a", own, written), second: 200},
		"it has none":                         {history: historyOf("a", nil, written), second: 200, want: Continuous},
		"only an EtcdBackup has one":          {history: historyOf("a", []Snapshot{taken(Scheduled, 10, 100)}, written), second: 200, want: Continuous},
		"the chain is broken":                 {history: historyOf("a", own, timed(15, 20, 105, 110)), second: 200, want: Continuous},
		"users have changed":                  {history: historyOf("a", own, idle), auth: 2, second: 200, want: Continuous},
		"a day has passed":                    {history: historyOf("a", own, written), second: 90_000, want: Daily},
		"a day of other snapshots has passed": {history: historyOf("a", append(own, taken(Continuous, 20, 89_000)), written), second: 90_000, want: Daily},
		"an idle day has passed":              {history: historyOf("a", own, idle), second: 90_000},
		"its own is older than maxAge":        {history: historyOf("a", own, written), retention: Retention{MaxAge: time.Minute}, second: 200, want: Continuous},
	} {
		kind, due := c.retention.SnapshotDue(c.history, Circumstances{Auth: c.auth}, at(c.second))
		require.Equal(t, c.want != "", due, name)
		require.True(t, !due || kind == c.want, name)
	}
}

func TestOnlyAHistoryThatIsSurelyMeantIsChosen(t *testing.T) {
	lived := func(token, previous string, first, from int64) History {
		base := taken(Continuous, first, from)
		base.Previous = previous
		return historyOf(token, []Snapshot{base}, timed(first, first+10, from, from+50))
	}
	first, other := lived("a", "", 1, 100), lived("x", "", 1, 100)
	other.Cluster = "ns/other"
	restored, founded, copied := lived("b", "a", 1000, 200), lived("c", "", 1, 200), lived("d", "a", 1000, 120)
	gapped, branch := historyOf("g", first.Snapshots, timed(1, 5, 100, 110), timed(9, 11, 120, 130)), lived("a", "a", 5, 200)
	branch.Name = "a.1"
	for name, c := range map[string]struct {
		all      []History
		selector Selector
		target   Target
		want     string
	}{
		"the latest after a restore":             {all: []History{first, restored}, want: "b"},
		"a time before a restore":                {all: []History{first, restored}, target: Target{Time: at(120)}, want: "a"},
		"a time between the two":                 {all: []History{first, restored}, target: Target{Time: at(170)}, want: "past the end"},
		"two clusters":                           {all: []History{first, other}, want: "set clusterName to one of ns/demo, ns/other"},
		"an empty cluster after a disaster":      {all: []History{first, founded}, want: "set history"},
		"a revision that both had":               {all: []History{first, founded}, target: Target{Revision: 5}, want: "set history"},
		"the history by name":                    {all: []History{first, founded}, selector: Selector{History: "a"}, want: "a"},
		"a history that does not exist":          {all: []History{first}, selector: Selector{History: "z"}, want: "no history z"},
		"a copy that ran beside the original":    {all: []History{first, copied}, want: "set history"},
		"a rollback to an earlier history":       {all: []History{first, restored}, selector: Selector{Lineage: "b"}, target: Target{Revision: 5}, want: "a"},
		"a rollback beside a namesake":           {all: []History{first, founded}, selector: Selector{Lineage: "c"}, target: Target{Revision: 5}, want: "c"},
		"a rollback to a time of that namesake":  {all: []History{first, founded}, selector: Selector{Lineage: "c"}, target: Target{Time: at(120)}, want: "before the earliest"},
		"a namesake has what is in a gap":        {all: []History{gapped, founded}, target: Target{Revision: 8}, want: "set history"},
		"a rollback to a revision that was lost": {all: []History{first, branch}, selector: Selector{Lineage: "a"}, target: Target{Revision: 4}, want: "before the earliest"},
		"a rollback to a time before that loss":  {all: []History{first, branch}, selector: Selector{Lineage: "a"}, target: Target{Time: at(120)}, want: "a"},
		"a backup by its name":                   {all: []History{first, restored}, target: Target{Backup: "backup1"}, want: "a"},
	} {
		if p, err := Choose(c.all, c.selector, c.target); len(c.want) > 1 {
			require.ErrorContains(t, err, c.want, name)
		} else {
			require.NoError(t, err, name)
			require.Equal(t, c.want, p.History.Name, name)
		}
	}
}

func TestASnapshotThatCannotBeUsedIsNotPassedOverUnnoticed(t *testing.T) {
	h := historyOf("a", []Snapshot{taken(Scheduled, 10, 100)})
	garbled := taken("", 0, 200)
	for _, newest := range []Snapshot{taken(Scheduled, 20, 200), garbled} {
		h.Unusable = []Unusable{{newest, "it is missing"}}
		_, err := h.Plan(Target{})
		require.ErrorContains(t, err, "it is missing; ask for revision 10")
	}

	h = historyOf("a", []Snapshot{taken(Continuous, 10, 100)}, timed(10, 30, 99, 300))
	h.Unusable = []Unusable{{taken(Continuous, 20, 200), "it is missing"}}
	_, err := h.Plan(Target{})
	require.NoError(t, err)
	h.Unusable[0].Auth = 2
	_, err = h.Plan(Target{})
	require.ErrorContains(t, err, "other users or roles")
	_, err = h.Plan(Target{Revision: 19})
	require.NoError(t, err)
}
