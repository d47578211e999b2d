// Package accept has the step that decides how much of the spec can be applied now.
package accept

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/storage"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/release"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// Spec copies into the applied spec, from which pods and PVCs are built, as much of the EtcdCluster's spec as can be
// carried out now. A version or storage change that is refused here therefore has no effect, and the other changes wait
// with it.
func Spec(v *view.View) (r step.Result) {
	v = v.Edit(&r)
	s, want, size := v.State, state.ProcessOf(v.Cluster.Spec), v.WantedSize()
	have := &s.Applied.Process
	have.Restart = render.RestartedAt(v.StatefulSet, *have)
	want.TLS, want.Restart = have.TLS, have.Restart
	versionOK := acceptVersion(v, want.Version, &r)
	storageOK := storage.Accept(v, state.StorageOf(v.Cluster.Spec), &r)
	if r.ResizeBlocked.IsSet() {
		r.Blocked.Offer(reason.ResizeBlocked, "%s. %s", r.ResizeBlocked.Message, storage.OthersWait)
	}
	if versionOK && storageOK && !v.Names.SameProcess(s.Applied, want) {
		*have = want
	}
	switch {
	case size == 0 && v.Migration.Active():
		r.Blocked.Override(reason.PauseRefused, "Size 0 would take quorum from the old members: finish or revert the migration first")
	case size == 0 && v.StoppingLosesData() && v.Founded():
		r.Blocked.Override(reason.PauseRefused, "Size 0 would lose data that goes with its pod: move to persistent storage first, or delete the cluster")
	case size == 0:
		s.Size, s.SizeBeforePause = 0, cmp.Or(s.Size, s.SizeBeforePause)
	case versionOK && storageOK:
		s.Size, s.SizeBeforePause = size, 0
	case s.Size == 0:
		s.Size, s.SizeBeforePause = cmp.Or(s.SizeBeforePause, size), 0
	}
	return r
}

// acceptVersion reports whether etcd can move to the wanted version in a rolling restart. It can for any patch release,
// and for the next minor version if the current patch release is recent enough.
func acceptVersion(v *view.View, wanted string, r *step.Result) bool {
	running := v.State.DataVersion
	want, wantErr := version.ParseGeneric(wanted)
	have, haveErr := version.ParseGeneric(running)
	switch {
	case wanted == v.State.Applied.Process.Version || wantErr != nil || haveErr != nil:
		return true
	case want.Minor() < have.Minor():
		r.Blocked.Offer(reason.VersionRefused, "The members run %s, and etcd cannot go back to %s by a restart: set version to a 3.%d release. %s", running, wanted, have.Minor(), storage.OthersWait)
	case want.Minor() > have.Minor()+1:
		r.Blocked.Offer(reason.VersionRefused, "The members run %s, and etcd upgrades one minor version at a time: go to 3.%d before %s. %s", running, have.Minor()+1, wanted, storage.OthersWait)
	case want.Minor() > have.Minor() && have.LessThan(release.LeastForUpgrade(have.Minor())):
		r.Blocked.Offer(reason.VersionRefused, "A member runs %s, and etcd upgrades to %s only from v%s or later: set version to such a 3.%d release first, and let every member run it. %s", running, wanted, release.LeastForUpgrade(have.Minor()), have.Minor(), storage.OthersWait)
	default:
		return true
	}
	return false
}
