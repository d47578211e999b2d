package invariant

import (
	"maps"
	"slices"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/traffic"
)

// CheckDurable runs [CheckKeys] for every cluster, and checks the calls, watches and leases of its concurrent clients.
func CheckDurable(h recorder.History) (v Verdict) {
	for _, c := range h.Clusters {
		if c.Ended.IsZero() {
			v = v.And(CheckKeys(h, c))
		}
		if c.HasClients {
			v.checkCalls(h, c)
			v.checkWatches(h, c)
			v.checkLeases(h, c)
		}
	}
	return v
}

// CheckKeys checks that the acknowledged keys are on every member that serves or, if none does, in the members' files.
// It also checks that each complete backup includes the writes from before it was requested.
func CheckKeys(h recorder.History, c recorder.Cluster) (v Verdict) {
	required, unread := history.Required(h, c)
	for _, pod := range unread {
		v.undecided("what %s held before the recovery could not be read", pod)
	}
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

func (v *Verdict) checkBackups(h recorder.History, c recorder.Cluster, required []traffic.Write) {
	for _, b := range recorder.Existing[*v1alpha1.EtcdBackup](h.Changes.Of(c)) {
		var newest int64
		asked := history.AskedFor(h, c, b)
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
