package view

import (
	"cmp"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
)

// WantedSize returns spec.size, or zero while the members are stopped because a backup does not fit.
func (v *View) WantedSize() int {
	if v.StoppedForBackups() {
		return 0
	}
	return int(*cmp.Or(v.Cluster.Spec.Size, new(int32(3))))
}

// StoppedForBackups says whether onOverflow: Stop keeps the members stopped. It never does if that would lose data.
func (v *View) StoppedForBackups() bool {
	overflow := v.State.Backup.Overflow
	return overflow != nil && overflow.Confirmed && !v.StoppingLosesData()
}

// Target returns the number of voters to work toward. That is the applied size, except that a smaller cluster grows to
// three while members move to other storage, since a member's data is only ever given up while two others have it.
func (v *View) Target() int {
	if v.Migration.Withdrawing {
		return 0
	}
	size := v.State.Size
	if size == 0 || size >= 3 || !v.Founded() {
		return size
	}
	if v.Earlier.GrowForMove || v.Members[:size].Any((*Member).DueToMove) {
		return 3
	}
	return size
}

// Replicas returns how many pods the StatefulSet is to have. It covers every member, so that a pod goes only after its
// member has been removed from etcd. While the cluster looks for its data, it covers every retained PVC too.
func (v *View) Replicas() int {
	n := v.Target()
	if n == 0 && !v.Migration.Withdrawing {
		return 0
	}
	seeking := !v.Founded() || v.State.Adopting
	for _, m := range v.Members[:render.MaxMembers] {
		retained := m.Claim != nil && !observed.Unbound(m.Claim) && !m.ClaimTerminating() && !m.WasRemoved()
		if m.Assigned() || m.Peer != nil || seeking && (retained || m.Probe.Running) {
			n = max(n, m.Ordinal+1)
		}
	}
	return n
}

// renderedSet is the last StatefulSet that was rendered in a decision. Many steps ask for it, and rendering is slow.
type renderedSet struct {
	from state.AppliedSpec
	set  *appsv1.StatefulSet
}

// WantedSet returns the StatefulSet for the applied spec. The caller must not change it.
func (v *View) WantedSet() *appsv1.StatefulSet {
	last, replicas := v.rendered, v.Replicas()
	if last.set == nil || int(*last.set.Spec.Replicas) != replicas || !reflect.DeepEqual(&last.from, &v.State.Applied) {
		last.from, last.set = v.State.Applied, v.Names.StatefulSet(v.State.Applied, replicas, v.AgentImage)
	}
	return last.set
}

// SetIsCurrent says whether a pod or PVC that is deleted now would be recreated to match the applied spec.
func (v *View) SetIsCurrent() bool {
	set := v.StatefulSet
	if set == nil || set.DeletionTimestamp != nil || set.Status.ObservedGeneration != set.Generation {
		return false
	}
	want := v.WantedSet()
	return render.SameClaims(set, want) && render.UpdatedSet(set, want) == nil
}

// HasOwnSet says whether the StatefulSet exists and is labelled as the cluster's.
func (v *View) HasOwnSet() bool { return v.StatefulSet != nil && v.Names.Owns(v.StatefulSet) }
