package invariant

import (
	"errors"
	"maps"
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

// CheckDurable runs [CheckKeys] for every cluster, and checks that the calls of its concurrent clients are linearizable.
func CheckDurable(h recorder.History) (v Verdict) {
	for _, c := range h.Clusters {
		if c.Ended.IsZero() {
			v = v.And(CheckKeys(h, c))
		}
		if c.HasClients {
			v.checkCalls(h, c)
		}
	}
	return v
}

// CheckKeys checks that the acknowledged keys are on every member that serves or, if none does, in the members' files.
// It also checks that each complete backup includes the writes from before it was requested.
func CheckKeys(h recorder.History, c recorder.Cluster) (v Verdict) {
	required := v.required(h, c)
	v.checkBackups(h, c, required)
	r := c.Reading
	if r == nil {
		v.undecided("cluster %s was not read", c.Key.Name)
		return v
	}
	for _, pod := range slices.Sorted(maps.Keys(r.Members)) {
		if store := r.Members[pod].Store; store == nil {
			v.undecided("the keys of %s were not read", pod)
		} else if err := traffic.Missing(required, func(w traffic.Write) bool { return store.Values[w.Key] == w.Value }); err != nil {
			v.breaks(Durable, "%s: %v", pod, err)
		}
	}
	// The members' files are checked only if no member serves, and the data should have survived. A cluster that has
	// never reported a cluster ID is exempt, even if it was to be restored from a backup.
	switch {
	case len(r.Members) > 0 || len(required) == 0 || len(c.IDs) == 0 || history.MajorityLost(h, c) || dataMayBeLost(h, c):
	case r.Unreadable != "":
		v.undecided("no member of %s serves, and its volumes could not be read: %s", c.Key.Name, r.Unreadable)
	default:
		if err := traffic.Missing(required, func(w traffic.Write) bool { return r.OnVolumes[w.Key] }); err != nil {
			v.breaks(Durable, "the volumes of %s: %v", c.Key.Name, err)
		}
	}
	return v
}

// dataMayBeLost reports whether the spec lets a cluster's data be lost: its storage is temporary, or it was deleted under the
// policy Delete.
func dataMayBeLost(h recorder.History, c recorder.Cluster) bool {
	cluster, last := recorder.Last[*v1alpha1.EtcdCluster](h.Changes.Of(c))
	if cluster == nil {
		return true
	}
	storage := history.StorageOf(cluster)
	temporary := cluster.Spec.Storage == nil || storage.Volume != nil && (storage.Volume.EmptyDir != nil || storage.Volume.Ephemeral != nil)
	return temporary || last.Deleted() && storage.DeletionPolicy == v1alpha1.DeletionDelete
}

// askedFor returns when a backup was requested, or zero if that is not known. Every write that was acknowledged before then
// must be in the backup.
func askedFor(h recorder.History, c recorder.Cluster, b *v1alpha1.EtcdBackup) time.Time {
	if b.Labels[v1alpha1.LabelScheduled] == "" {
		return c.BackupRequests[b.Name]
	}
	// The watch may have delivered the new EtcdBackup late, so assume that it was created somewhat earlier.
	first := slices.IndexFunc(h.Changes, func(change recorder.Change) bool { return change.Object.GetUID() == b.UID })
	return h.Changes[first].At.Add(-history.ReactionTime)
}

// required returns the writes that a cluster must still have: those that it acknowledged, and those of the snapshot
// that it was restored from. It leaves out writes that the volume chosen for a recovery did not hold, and those that
// the rollback of a volume may have lost (see [history.Waiver]).
func (v *Verdict) required(h recorder.History, c recorder.Cluster) []traffic.Write {
	writes := slices.Clone(c.Writes)
	for _, w := range v.restored(h, c) {
		if !slices.ContainsFunc(c.Writes, func(own traffic.Write) bool { return own.Key == w.Key }) {
			writes = append(writes, w)
		}
	}
	for _, asked := range history.Recoveries(h, c) {
		var onVolume traffic.Keys
		for _, r := range c.Recoveries {
			if r.At.Before(asked.At) {
				onVolume = r.Keys[asked.Pod]
			}
		}
		if onVolume == nil {
			v.undecided("what %s held before the recovery could not be read", asked.Pod)
		}
		writes = slices.DeleteFunc(writes, func(w traffic.Write) bool { return w.At.Before(asked.At) && !onVolume[w.Key] })
	}
	for _, waived := range history.Waivers(c) {
		writes = slices.DeleteFunc(writes, func(w traffic.Write) bool { return waived.Has(w.At) })
	}
	return writes
}

// restored returns the writes that a restored cluster inherits from the cluster that was backed up: those acknowledged
// before the backup was requested, and those at or below the backup's revision.
func (v *Verdict) restored(h recorder.History, c recorder.Cluster) []traffic.Write {
	cluster, _ := recorder.Last[*v1alpha1.EtcdCluster](h.Changes.Of(c))
	if cluster == nil || cluster.Spec.Restore == nil {
		return nil
	}
	from := cluster.Spec.Restore
	var backup *v1alpha1.EtcdBackup
	var completed time.Time
	for change, b := range recorder.States[*v1alpha1.EtcdBackup](h.Changes) {
		named := b.Name == from.BackupName || b.Status.ClaimName == from.ClaimName && b.Status.Path == from.Path
		if named && b.Namespace == c.Key.Namespace && history.BackupComplete(b) && (backup == nil || b.UID != backup.UID && change.At.Before(c.Began)) {
			backup, completed = b, change.At
		}
	}
	for _, source := range h.Clusters {
		if backup == nil || !recorder.Belongs(backup, source.Key) || !source.Began.Before(c.Began) || !history.Between(source.Began, source.Ended).Has(completed) {
			continue
		}
		asked := askedFor(h, source, backup)
		return slices.DeleteFunc(v.required(h, source), func(w traffic.Write) bool {
			return w.Revision > backup.Status.Revision && !w.At.Before(asked)
		})
	}
	return nil
}

func (v *Verdict) checkBackups(h recorder.History, c recorder.Cluster, required []traffic.Write) {
	for _, b := range recorder.Existing[*v1alpha1.EtcdBackup](h.Changes.Of(c)) {
		var newest int64
		asked := askedFor(h, c, b)
		for _, w := range required {
			if w.At.Before(asked) {
				newest = max(newest, w.Revision)
			}
		}
		if history.BackupComplete(b) && b.Status.Revision < newest {
			v.breaks(Durable, "backup %s ends at revision %d, and %d had been acknowledged", b.Name, b.Status.Revision, newest)
		}
	}
}

// checkCalls checks that the concurrent clients' calls are linearizable. It checks only the calls before the first
// recovery from quorum loss, or rollback of a volume during another fault. After either, a key may have gone back to
// any older value.
func (v *Verdict) checkCalls(h recorder.History, c recorder.Cluster) {
	calls := c.Calls
	for _, r := range history.Recoveries(h, c) {
		calls = traffic.Until(calls, r.At)
	}
	for _, w := range history.Waivers(c) {
		calls = traffic.Until(calls, w.RolledBackAt)
	}
	if err := traffic.Linearizable(calls, searchLimit); errors.Is(err, traffic.ErrUndecided) {
		v.undecided("%v", err)
	} else if err != nil {
		v.breaks(Durable, "%v", err)
	}
	if answered := len(slices.DeleteFunc(slices.Clone(c.Calls), func(call traffic.Call) bool { return call.Outcome != traffic.Answered })); answered < fewestAnswers {
		v.undecided("only %d of the clients' calls were answered, and it takes %d", answered, fewestAnswers)
	}
}
