package invariant

import (
	"errors"
	"slices"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

const (
	// fewestAnswers is how many of the clients' calls etcd must have responded to for the linearizability check to
	// count.
	fewestAnswers = 15
	// searchLimit bounds the search for a linearization.
	searchLimit = 30 * time.Second
)

// firstWaiver returns when a volume was first rolled back during another fault, or a time after all others.
func firstWaiver(c recorder.Cluster) time.Time {
	if waivers := history.Waivers(c); len(waivers) > 0 {
		return waivers[0].RolledBackAt
	}
	return time.Unix(1<<40, 0)
}

// firstRewind returns the time of the first recovery from quorum loss, restore in place, or rollback of a volume during
// another fault. After any of those, a key or a lease may have gone back to an older state.
func firstRewind(h recorder.History, c recorder.Cluster) time.Time {
	times := []time.Time{firstWaiver(c)}
	for _, r := range history.Recoveries(h, c) {
		times = append(times, r.At)
	}
	for _, r := range history.Restores(h, c) {
		if r.ClusterID != "" {
			times = append(times, r.At)
		}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// checkCalls checks that the concurrent clients' calls are linearizable.
func (v *Verdict) checkCalls(h recorder.History, c recorder.Cluster) {
	if err := traffic.Linearizable(traffic.Until(c.Calls, firstRewind(h, c)), searchLimit); errors.Is(err, traffic.ErrUndecided) {
		v.undecided("%v", err)
	} else if err != nil {
		v.breaks(Durable, "%v", err)
	}
	if answered := len(slices.DeleteFunc(slices.Clone(c.Calls), func(call traffic.Call) bool { return call.Outcome != traffic.Answered })); answered < fewestAnswers {
		v.undecided("only %d of the clients' calls were answered, and it takes %d", answered, fewestAnswers)
	}
}

// checkWatches checks each watcher's events. A recovery or a restore excuses nothing, since it must make a watcher list again.
func (v *Verdict) checkWatches(h recorder.History, c recorder.Cluster) {
	for i, watch := range c.Watches {
		watch = watch.Until(firstWaiver(c))
		if err := watch.Check(); err != nil {
			v.breaks(Durable, "watcher %d %v; see watches.log", i, err)
		}
		for _, r := range history.Recoveries(h, c) {
			if watch.MissedList(r.At) && beginsHistoryAfter(h, c, r.At) {
				v.breaks(Durable, "watcher %d was not made to list again after the recovery; see watches.log", i)
			}
		}
	}
}

// beginsHistoryAfter reports whether the cluster got a new history token after time t, as it does when a recovery is carried out.
func beginsHistoryAfter(h recorder.History, c recorder.Cluster, t time.Time) bool {
	var before, last string
	for change, cluster := range recorder.States[*v1alpha1.EtcdCluster](h.Changes.Of(c)) {
		if last = cluster.Annotations[v1alpha1.AnnotationHistory]; !change.At.After(t) {
			before = last
		}
	}
	return last != before
}

// checkLeases checks that each lease lasted as long as etcd had said. One that expired because no renewal was answered is
// excused only by a fault of a member.
func (v *Verdict) checkLeases(h recorder.History, c recorder.Cluster) {
	lapses, err := traffic.CheckLeases(c.LeaseCalls, firstRewind(h, c))
	if err != nil {
		v.breaks(Durable, "%v; see leases.log", err)
	}
	for _, lapse := range lapses {
		var settled time.Time
		for _, at := range c.Settled {
			if at.Before(lapse.From) {
				settled = at
			}
		}
		if len(history.Faulted(c, history.Between(settled, lapse.To))) == 0 {
			v.undecided("lease %x expired with no member at fault, since no renewal was answered for %v; see leases.log", lapse.ID, lapse.To.Sub(lapse.From).Round(time.Second))
		}
	}
}
