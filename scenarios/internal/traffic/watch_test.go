package traffic

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func expectVerdict(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestWatchesAreJudged(t *testing.T) {
	put := func(key string, revision int64) Event { return Event{Key: key, Revision: revision} }
	list := func(kind ResponseKind, revision int64, keys ...Event) Response {
		return Response{Kind: kind, Revision: revision, Events: keys}
	}
	got := func(events ...Event) Response { return list(Watched, events[len(events)-1].Revision, events...) }
	restored := func(r Response) Response {
		r.ClusterID = "new"
		return r
	}
	a, b := put("leased/1/a", 6), put("leased/1/b", 6)
	for name, c := range map[string]struct {
		after Watch
		want  string
	}{
		"all is well":             {Watch{got(a, b, Event{"k", 7, true}), got(put("l", 8)), list(Compared, 8, a, b, put("l", 8))}, ""},
		"a list starts over":      {Watch{restored(list(Listed, 99)), restored(got(put("l", 100))), restored(list(Compared, 100, put("l", 100)))}, ""},
		"the first is left out":   {Watch{got(put("k", 7))}, "at revision 7 after revision 5"},
		"a later one is left out": {Watch{got(put("k", 6), put("k", 8))}, "at revision 8 after revision 6"},
		"out of order":            {Watch{got(put("k", 6), put("k", 7), put("l", 6))}, "at revision 6 after revision 7"},
		"twice in a response":     {Watch{got(put("k", 6), put("k", 6))}, "twice"},
		"again after a resume":    {Watch{got(put("k", 6)), got(put("k", 6))}, "at revision 6 after revision 6"},
		"a split transaction":     {Watch{got(a), got(b)}, "without its event for leased/1/b"},
		"half a transaction":      {Watch{got(b)}, "without its event for leased/1/a"},
		"a silent restore":        {Watch{restored(got(put("k", 6)))}, "without being made to list again"},
		"etcd has gone back":      {Watch{list(Compared, 4, put("k", 4))}, "had seen revision 5, but etcd was at 4"},
		"etcd has other keys":     {Watch{list(Compared, 5, put("k", 5))}, "other keys"},
	} {
		expectVerdict(t, name, append(Watch{list(Listed, 5, put("k", 4))}, c.after...).Check(), c.want)
	}
}

func TestLeasesAreJudged(t *testing.T) {
	at := func(second int64, kind LeaseKind, outcome string) LeaseCall {
		began := time.Unix(second, 0)
		return LeaseCall{Kind: kind, TTL: 10 * time.Second, Began: began, Ended: began.Add(time.Millisecond), Answered: outcome != "unknown", Found: outcome == "found"}
	}
	for name, c := range map[string]struct {
		after  []LeaseCall
		want   string
		lapses int
	}{
		"renewed":                     {[]LeaseCall{at(8, Renew, "found"), at(16, Renew, "found")}, "", 0},
		"gone early":                  {[]LeaseCall{at(9, Renew, "missing")}, "a renew missed it after 9.001s", 0},
		"gone soon after a renewal":   {[]LeaseCall{at(8, Renew, "found"), at(16, Renew, "missing")}, "missed it after 8.001s", 0},
		"its keys are gone":           {[]LeaseCall{at(1, Attach, "found"), at(2, Read, "missing")}, "a read missed it", 0},
		"gone before it is revoked":   {[]LeaseCall{at(1, Revoke, "missing")}, "a revoke missed it", 0},
		"expired":                     {[]LeaseCall{at(8, Renew, "unknown"), at(16, Renew, "missing")}, "", 1},
		"revoked":                     {[]LeaseCall{at(1, Revoke, "found"), at(2, Read, "missing")}, "", 0},
		"revoked by an unknown call":  {[]LeaseCall{at(1, Revoke, "unknown"), at(2, Revoke, "missing"), at(3, Read, "missing")}, "", 0},
		"it outlasts its revocation":  {[]LeaseCall{at(1, Revoke, "found"), at(2, Read, "found")}, "was revoked", 0},
		"gone after the checks' time": {[]LeaseCall{at(95, Renew, "found"), at(101, Renew, "missing")}, "", 0},
	} {
		lapses, err := CheckLeases(append([]LeaseCall{at(0, Grant, "found")}, c.after...), time.Unix(100, 0))
		if expectVerdict(t, name, err, c.want); len(lapses) != c.lapses {
			t.Errorf("%s: got the lapses %v, want %d", name, lapses, c.lapses)
		}
	}
}
