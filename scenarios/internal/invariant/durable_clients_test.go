package invariant

import (
	"testing"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

func TestWatchesAndLeases(t *testing.T) {
	receive := func(s *builder, kind traffic.ResponseKind, revision int64) {
		s.Watches[0] = append(s.Watches[0], traffic.Response{Kind: kind, At: s.tick(), Revision: revision})
	}
	call := func(s *builder, kind traffic.LeaseKind, found bool) {
		s.LeaseCalls = append(s.LeaseCalls, traffic.LeaseCall{Kind: kind, TTL: 10 * time.Second, Began: s.tick(), Ended: s.tick(), Answered: true, Found: found})
	}
	// between lists and grants, lets something happen, and then finds etcd at a revision, with or without the lease.
	between := func(revision int64, found bool, happen ...func(*builder)) func(*builder) {
		return func(s *builder) {
			s.Watches = []traffic.Watch{nil}
			receive(s, traffic.Listed, 5)
			call(s, traffic.Grant, true)
			for _, f := range happen {
				f(s)
			}
			receive(s, traffic.Compared, revision)
			call(s, traffic.Renew, found)
		}
	}
	request := func(s *builder) { s.annotate(history.AnnotationRecover, "demo-0/1") }
	recovered := func(s *builder) { s.annotate(v1alpha1.AnnotationHistory, "second") }
	list := func(s *builder) { receive(s, traffic.Listed, 5) }
	wait := func(s *builder) { s.pass(time.Minute) }
	hang := func(s *builder) { s.fault(0, recorder.Disturbed) }
	rollBack := func(s *builder) { s.fault(1, recorder.RolledBack) }
	settle := func(s *builder) { s.Settled = append(s.Settled, s.tick()); call(s, traffic.Renew, true) }
	runCases(t, Durable, func(s *builder) (v Verdict) {
		v.checkWatches(s.history(), s.Cluster)
		v.checkLeases(s.history(), s.Cluster)
		return v
	}, map[string]testCase{
		"nothing happens":                    {3, between(5, true), ""},
		"a rollback excuses no watcher":      {3, between(4, true, rollBack), "watcher 0 had seen revision 5"},
		"durability is waived":               {3, between(4, false, hang, rollBack), ""},
		"a recovery makes the watcher list":  {3, between(5, false, request, list, recovered), ""},
		"a recovery goes unnoticed":          {3, between(5, true, request, recovered), "not made to list again"},
		"a recovery is not carried out":      {3, between(5, true, request), ""},
		"a fault excuses no early loss":      {3, between(5, false, hang), "a renew missed it"},
		"a fault keeps a lease from renewal": {3, between(5, false, hang, wait), ""},
		"a lease expires with no fault":      {3, between(5, false, wait), "inconclusive: lease 0 expired"},
		"a lease expires after a past fault": {3, between(5, false, hang, settle, wait), "inconclusive: lease 0 expired"},
	})
}
