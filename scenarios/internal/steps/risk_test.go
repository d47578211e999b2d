package steps

import (
	"errors"
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

func TestTheCheckerKnowsWhatAPromiseCovers(t *testing.T) {
	lose := func(s *story, pods ...string) {
		for _, pod := range pods {
			s.strike(pod, destroyed)
		}
	}
	for name, c := range map[string]struct {
		voters            int32
		then              func(*story)
		exceeded, forfeit bool
	}{
		"all are only disturbed":  {1, func(s *story) { s.strike("demo-0", disturbed) }, false, false},
		"the only one is wiped":   {1, func(s *story) { lose(s, "demo-0") }, true, false},
		"one of two is wiped":     {2, func(s *story) { lose(s, "demo-0") }, true, false},
		"one of three, twice":     {3, func(s *story) { lose(s, "demo-0", "demo-0") }, false, false},
		"two of three are wiped":  {3, func(s *story) { lose(s, "demo-0", "demo-1") }, true, false},
		"two of five are wiped":   {5, func(s *story) { lose(s, "demo-0", "demo-1") }, false, false},
		"one is rolled back":      {3, func(s *story) { s.strike("demo-0", rolledBack) }, false, false},
		"one more is cut off too": {3, func(s *story) { s.strike("demo-0", rolledBack); s.strike("demo-1", isolated) }, false, true},
		"two, with a repair between": {3, func(s *story) {
			s.strike("demo-0", destroyed).at = time.Now().Add(-2 * time.Hour)
			s.settled = time.Now().Add(-time.Hour)
			lose(s, "demo-1")
		}, false, false},
		"one, on the way down to two": {3, func(s *story) {
			s.cluster.Spec.Size = new(int32(2))
			s.add(&s.cluster, false)
			lose(s, "demo-0")
		}, true, false},
		"one, while another moves": {3, func(s *story) {
			s.cluster.Spec.Storage.ChangePolicy = v1alpha1.ChangeReplace
			s.add(&s.cluster, false)
			lose(s, "demo-0")
		}, true, false},
	} {
		s := newStory(c.voters)
		if c.then(s); s.exceeded() != c.exceeded || s.forfeit().IsZero() == c.forfeit {
			t.Errorf("%s: exceeded is %v, and forfeit %v", name, s.exceeded(), s.forfeit())
		}
	}
}

func TestARestartIsJudgedByWhatTheOperatorCouldKnow(t *testing.T) {
	for name, c := range map[string]struct {
		harm harm
		age  time.Duration
		gone bool
		want error
	}{
		"another has only just been deleted": {disturbed, time.Millisecond, true, nil},
		"another has long been deleted":      {disturbed, time.Hour, true, errQuorum},
		"another has only just been cut off": {isolated, time.Millisecond, false, nil},
		"another has long been cut off":      {isolated, time.Hour, false, errQuorum},
	} {
		s := newStory(3)
		if c.gone {
			s.excuse(s.pods[0])
			s.add(s.pods[0], true)
		}
		s.add(s.pods[1], true)
		s.strike("demo-0", c.harm).at = s.log[len(s.log)-1].at.Add(-c.age)
		if got := s.judge(); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestHashesCountOnlyAtOneRevision(t *testing.T) {
	first := storeHash{"demo-0", 7, -1, 0xaa}
	if err := compareHashes([]storeHash{first, {"demo-1", 7, -1, 0xaa}}); err != nil {
		t.Error(err)
	}
	if err := compareHashes([]storeHash{first, {"demo-1", 6, -1, 0xbb}}); err == nil || errors.Is(err, errOneHistory) {
		t.Errorf("a member that is behind gives %v", err)
	}
	if err := compareHashes([]storeHash{first, {"demo-1", 7, -1, 0xbb}}); !errors.Is(err, errOneHistory) {
		t.Errorf("another hash gives %v", err)
	}
}
