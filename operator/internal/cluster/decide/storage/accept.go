// Package storage has the steps that grow, keep and delete the members' PVCs and volumes, and that size etcd's quota.
package storage

import (
	"cmp"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/health"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/quota"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// OthersWait is appended to the status message of a spec change that blocks all other spec changes.
const OthersWait = "Other changes to the spec wait until then"

// Accept applies the wanted storage, or works toward that. It returns true once the applied spec has the wanted
// storage. v must come from [view.View.Edit].
func Accept(v *view.View, want state.Storage, r *step.Result) bool {
	applied := &v.State.Applied
	have := applied.Storage
	change := changeOfVolumes(v, have, want)
	sameClaims := change == "" && want.Mode() == v1alpha1.StorageClaims
	resized := sameClaims && want.VolumeSize.Cmp(*have.VolumeSize) != 0
	shrinks := resized && want.VolumeSize.Cmp(*have.VolumeSize) < 0
	if !sameClaims || shrinks {
		v.State.Detach = nil
	}
	switch {
	case (change != "" || resized) && v.NeverHadData():
		applied.Storage, applied.Layout = want, applied.Layout+1
		return true
	case v.MayReplace() && (change != "" || shrinks || resized && anyCannotExpand(v, *want.VolumeSize)):
		return acceptMove(v, want, r)
	case change != "":
		r.Blocked.Offer(reason.StorageChangeRefused, "The existing volumes cannot take %s: put it back, or set storage.changePolicy to Replace to move one member at a time. %s", change, OthersWait)
		return false
	case shrinks:
		r.ResizeBlocked.Offer(reason.ShrinkRefused, "Volumes cannot shrink, and claim %s and the others have %s where volumeSize asks for %s: set volumeSize back to %[2]s, or set storage.changePolicy to Replace to move to smaller volumes",
			v.Names.Claim(0), have.VolumeSize, want.VolumeSize)
		return false
	case sameClaims && !growMembers(v, *want.VolumeSize, r):
		return !resized && !r.ResizeBlocked.IsSet()
	}
	if !equality.Semantic.DeepEqual(have, want) {
		applied.Storage = want
	}
	return true
}

// changeOfVolumes describes a change of storage that needs other volumes. It returns "" for any other change.
func changeOfVolumes(v *view.View, have, want state.Storage) string {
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
	// Naming the StorageClass that the PVCs already got by default does not count as a change.
	class := *cmp.Or(want.StorageClassName, new(defaultClass(v.Classes)))
	if m := v.Members.First(func(m *view.Member) bool { return m.Claim != nil && observed.ClassOf(m.Claim) != class }); m != nil {
		return fmt.Sprintf("a change of class from %q to %q", observed.ClassOf(m.Claim), class)
	}
	return ""
}

// defaultClass returns the class that Kubernetes gives a PVC which names none: the newest default, and of those the
// first by name.
func defaultClass(classes map[string]*storagev1.StorageClass) (name string) {
	for _, class := range classes {
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] != "true" {
			continue
		}
		if name == "" || cmp.Or(class.CreationTimestamp.Compare(classes[name].CreationTimestamp.Time), cmp.Compare(name, class.Name)) > 0 {
			name = class.Name
		}
	}
	return name
}

// acceptMove starts a move to other storage once there are three voters. If the StatefulSet is to gain a claim
// template, they must all be serving and ready too, because from then on any pod that is recreated gets a blank PVC.
func acceptMove(v *view.View, want state.Storage, r *step.Result) bool {
	s := v.State
	if !dataFits(v, want, r) {
		return false
	}
	gainsTemplate := want.Mode() == v1alpha1.StorageClaims && !v.OnClaims()
	// A move that has begun and gone wrong can be reverted even without quorum.
	if !s.Moving && (!v.HasMemberList() || v.Voters() < 3 || gainsTemplate && !v.OthersSteady(nil)) {
		r.GrowForMove = true
		if s.Size == 0 {
			r.Blocked.Offer(reason.StorageChangeRefused, "A move needs running members: raise size")
		}
		r.Progress.Offer(reason.Moving, "The move begins when three members or more serve%s", health.Obstacle(v.Members[:v.After(*r).Target()]))
		return false
	}
	s.Applied.Storage, s.Applied.Layout, s.Detach, s.Moving = want, s.Applied.Layout+1, nil, true
	return true
}

// dataFits returns false if the wanted volumes are smaller than the present ones, and too small for the database.
func dataFits(v *view.View, want state.Storage, r *step.Result) bool {
	if want.VolumeSize == nil {
		return true
	}
	limit, have := quota.For(want.VolumeSize.Value()), v.State.Applied.Storage.VolumeSize
	m := v.Members.First(func(m *view.Member) bool { return m.Probe.Status != nil && m.Probe.Status.Bytes > limit })
	if m == nil || have != nil && want.VolumeSize.Cmp(*have) >= 0 {
		return true
	}
	r.ResizeBlocked.Offer(reason.DataDoesNotFit, "A volume of %s has room for a database of %s, and that of %s is larger: raise volumeSize, or compact and defragment", want.VolumeSize, kube.Quantity(limit), m.Name)
	return false
}
