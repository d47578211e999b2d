package decide

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/release"
)

const othersWait = "Other changes to the spec wait until then"

// accept copies the spec into the record as far as it can be met. Everything after it works from the record.
func (d *decider) accept() {
	want, size := render.ProcessOf(d.Cluster.Spec), d.wantedSize()
	have := &d.record.Applied.Process
	have.Restart = have.RestartedAt(d.StatefulSet)
	want.TLS, want.Restart = have.TLS, have.Restart
	versionOK := d.acceptVersion(want.Version)
	storageOK := d.acceptStorage(render.StorageOf(d.Cluster.Spec))
	if d.resizeBlocked.set() {
		d.held.offer(reasonResizeBlocked, "%s. %s", d.resizeBlocked.message, othersWait)
	}
	if versionOK && storageOK && !d.names.SameProcess(d.record.Applied, want) {
		*have = want
	}
	switch {
	case size == 0 && d.migration != nil:
		d.held = notef(reasonPauseRefused, "Size 0 would take quorum from the old members: finish or revert the migration first")
	case size == 0 && d.temporary() && d.founded():
		d.held = notef(reasonPauseRefused, "Size 0 would lose data that goes with its pod: move to persistent storage first, or delete the cluster")
	case size == 0:
		d.record.Size, d.record.SizeBeforePause = 0, cmp.Or(d.record.Size, d.record.SizeBeforePause)
	case versionOK && storageOK:
		d.record.Size, d.record.SizeBeforePause = size, 0
	case d.record.Size == 0:
		d.record.Size, d.record.SizeBeforePause = cmp.Or(d.record.SizeBeforePause, size), 0
	}
}

// temporary says whether to stop every pod would lose data.
func (d *decider) temporary() bool {
	return d.record.Applied.Storage.Mode() == v1alpha1.StorageTemporary ||
		d.any(func(m *member) bool { return m.pod != nil && d.seated(m) && d.discards(m) })
}

// acceptVersion allows what etcd can do in a rolling restart: any patch release, or the next minor version from a
// patch release that is late enough.
func (d *decider) acceptVersion(wanted string) bool {
	want, wantErr := version.ParseGeneric(wanted)
	have, haveErr := version.ParseGeneric(d.record.DataVersion)
	switch {
	case wanted == d.record.Applied.Process.Version || wantErr != nil || haveErr != nil:
		return true
	case want.Minor() < have.Minor():
		d.held.offer(reasonVersionRefused, "The members run %s, and etcd cannot go back to %s by a restart: set version to a 3.%d release. %s", d.record.DataVersion, wanted, have.Minor(), othersWait)
	case want.Minor() > have.Minor()+1:
		d.held.offer(reasonVersionRefused, "The members run %s, and etcd upgrades one minor version at a time: go to 3.%d before %s. %s", d.record.DataVersion, have.Minor()+1, wanted, othersWait)
	case want.Minor() > have.Minor() && have.LessThan(release.LeastForUpgrade(have.Minor())):
		d.held.offer(reasonVersionRefused, "A member runs %s, and etcd upgrades to %s only from v%s or later: set version to such a 3.%d release first, and let every member run it. %s", d.record.DataVersion, wanted, release.LeastForUpgrade(have.Minor()), have.Minor(), othersWait)
	default:
		return true
	}
	return false
}

// acceptStorage is true once the record has the wanted storage.
func (d *decider) acceptStorage(want render.Storage) bool {
	shape := &d.record.Applied
	have := shape.Storage
	change := d.relocation(have, want)
	claims := change == "" && want.Mode() == v1alpha1.StorageClaims
	resized := claims && want.VolumeSize.Cmp(*have.VolumeSize) != 0
	shrinks := resized && want.VolumeSize.Cmp(*have.VolumeSize) < 0
	if !claims || shrinks {
		d.record.Detach = nil
	}
	switch {
	case (change != "" || resized) && d.untouched():
		shape.Storage, shape.Layout = want, shape.Layout+1
		return true
	case d.mayReplace() && (change != "" || shrinks || resized && d.anyCannotExpand(*want.VolumeSize)):
		return d.acceptMove(want)
	case change != "":
		d.held.offer(reasonStorageRefused, "The existing volumes cannot take %s: put it back, or set storage.changePolicy to Replace to move one member at a time. %s", change, othersWait)
		return false
	case shrinks:
		d.resizeBlocked = notef(reasonShrink, "Volumes cannot shrink, and claim %s and the others have %s where volumeSize asks for %s: set volumeSize back to %[2]s, or set storage.changePolicy to Replace to move to smaller volumes",
			d.names.Claim(0), have.VolumeSize, want.VolumeSize)
		return false
	case claims && !d.grow(*want.VolumeSize):
		return !resized && !d.resizeBlocked.set()
	}
	if !equality.Semantic.DeepEqual(have, want) {
		shape.Storage = want
	}
	return true
}

// relocation describes a change that needs other volumes, or is empty.
func (d *decider) relocation(have, want render.Storage) string {
	switch {
	case have.Mode() != want.Mode():
		return fmt.Sprintf("a change of storage from %s to %s", have.Mode(), want.Mode())
	case have.ClaimName != want.ClaimName:
		return fmt.Sprintf("a change of claimName from %s to %s", have.ClaimName, want.ClaimName)
	case !equality.Semantic.DeepEqual(have.Volume, want.Volume):
		return "a change of storage.volume"
	case have.AccessModes != want.AccessModes:
		return fmt.Sprintf("a change of accessModes from %s to %s", have.AccessModes, want.AccessModes)
	case equality.Semantic.DeepEqual(have.StorageClassName, want.StorageClassName):
		return ""
	}
	// To name the class that the claims got by default is no change.
	class := d.defaultClass()
	if want.StorageClassName != nil {
		class = *want.StorageClassName
	}
	if m := d.first(func(m *member) bool { return m.claim != nil && classOf(m.claim) != class }); m != nil {
		return fmt.Sprintf("a change of class from %q to %q", classOf(m.claim), class)
	}
	return ""
}

func (d *decider) defaultClass() string {
	var name string
	for _, class := range d.Classes {
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] != "true" {
			continue
		}
		// Kubernetes takes the newest default, and of those the first by name.
		if name == "" || cmp.Or(class.CreationTimestamp.Compare(d.Classes[name].CreationTimestamp.Time), cmp.Compare(name, class.Name)) > 0 {
			name = class.Name
		}
	}
	return name
}

// acceptMove starts a move once there are three members. They must come first, and all be there if the set is to gain
// a claim template, because from then on a pod that is made again has a blank claim.
func (d *decider) acceptMove(want render.Storage) bool {
	shape := &d.record.Applied
	if !d.fits(want) {
		return false
	}
	gainsTemplate := want.Mode() == v1alpha1.StorageClaims && shape.Storage.Mode() != v1alpha1.StorageClaims
	// A move that has gone wrong can be taken back even without quorum.
	if !d.record.Moving && (!d.known() || d.voters() < 3 || gainsTemplate && !d.othersSteady(nil)) {
		d.growForMove = true
		if d.record.Size == 0 {
			d.held.offer(reasonStorageRefused, "A move needs running members: raise size")
		}
		d.working.offer(reasonMoving, "The move begins when three members or more serve%s", d.obstacle(d.members[:d.target()]))
		return false
	}
	shape.Storage, shape.Layout, d.record.Detach, d.record.Moving = want, shape.Layout+1, nil, true
	return true
}

func (d *decider) fits(want render.Storage) bool {
	if want.VolumeSize == nil {
		return true
	}
	quota := quotaFor(want.VolumeSize.Value())
	m := d.first(func(m *member) bool { return m.probe.Status != nil && m.probe.Status.Bytes > quota })
	have := d.record.Applied.Storage.VolumeSize
	if m == nil || have != nil && want.VolumeSize.Cmp(*have) >= 0 {
		return true
	}
	d.resizeBlocked = notef(reasonNoFit, "A volume of %s has room for a database of %s, and that of %s is larger: raise volumeSize, or compact and defragment", want.VolumeSize, bytes(quota), m.name)
	return false
}
