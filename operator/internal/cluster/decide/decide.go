// Package decide turns a cluster's spec and what was observed into the next actions and the status. It does no I/O
// and keeps no state, so the operator may crash after any action.
package decide

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// Decision is what to do next.
type Decision struct {
	// First writes down the decision. If it fails, nothing else may be done.
	First []action.Action
	// Chains do not depend on each other.
	Chains []action.Chain
	Status v1alpha1.EtcdClusterStatus
	// Events are due once the status has been written.
	Events []Event
	// RequeueAfter is when to look again, if no object changes before.
	RequeueAfter time.Duration
}

// note is a reason with its message. The zero value is no note.
type note struct{ reason, message string }

func notef(reason, format string, args ...any) note {
	return note{reason, fmt.Sprintf(format, args...)}
}

func (n note) set() bool { return n.reason != "" }

// offer keeps the first note that it is given.
func (n *note) offer(reason, format string, args ...any) {
	if !n.set() {
		*n = notef(reason, format, args...)
	}
}

type decider struct {
	Observation
	Settings
	names render.Names
	out   Decision

	// The steps change these three, and save writes the differences.
	plan   protocol.Plan
	record render.State
	object *v1alpha1.EtcdCluster
	// stored is the plan as it was read.
	stored protocol.Plan

	roster
	migrating
	// growForMove is true while a move waits for the cluster to have three members.
	growForMove bool
	rendered    *appsv1.StatefulSet
	board       job.Wanted
	// orderedBackup keeps one decision from making two.
	orderedBackup bool
	// defragmenting keeps the next scheduled backup waiting, so that backups cannot put a defragmentation off for ever.
	defragmenting bool
	// wake is the next time at which something is due, if anything is.
	wake time.Time

	// What the steps have to say: what is being done, what holds the spec back, and the other conditions.
	working, outage, held, trouble, resizeBlocked, deletionBlocked, backupFailed note
}

// Decide is the operator's one decision function.
func Decide(o Observation, s Settings) Decision {
	d := &decider{Observation: o, Settings: s, names: render.NamesOf(o.Cluster), object: o.Cluster.DeepCopy()}
	d.board.Statuses = o.Jobs
	loaded := d.load()
	d.classify()
	switch {
	case d.migrationDecides(loaded):
	case o.Cluster.DeletionTimestamp != nil:
		d.finalize(loaded)
	case loaded:
		d.learnMembership()
		d.advanceMigration()
		d.keepBackupVolume()
		d.accept()
		d.growBackupClaim()
		d.keepTLS()
		d.establishHistory()
		d.recoverOnRequest()
		d.sizeQuota()
		d.reserveAlike()
		d.restartIdle()
		d.changeMembers()
		d.clearCorruptAlarm()
		d.clearAlarm()
		d.releaseClaims()
		d.claimReserved()
		d.keepWorkload()
		d.keepPodsAboveUnmoved()
		d.keepBackups()
		d.openSharedClaim()
		d.out.Chains = append(d.out.Chains, d.board.Chains()...)
		d.describeClaims(false)
		d.awaitFinish()
		d.save()
	}
	d.report()
	return d.out
}

// changeMembers makes at most one change that bears on quorum. Each step says whether the later ones must wait.
func (d *decider) changeMembers() {
	if d.record.Size == 0 || d.plan.KeepStopped || d.detaching() || !d.founded() {
		return
	}
	if !d.known() {
		d.waitForMembership()
		d.rollWithoutMemberList()
		return
	}
	d.setAsideOldData()
	steps := []func() bool{d.replaceOnRequest, d.removeLost}
	// A new member would copy the leader's data, which may be the corrupt one.
	if !d.corrupt() {
		steps = append(steps, d.promote, d.vacate, d.join)
	}
	// A deletion stops no member, but to undo a migration: a claim that was deleted too is safe only while its pod runs.
	if !d.corrupt() && (d.Cluster.DeletionTimestamp == nil || d.withdrawing) {
		steps = append(steps, d.move, d.scaleDown, d.roll, d.defragment)
	}
	for _, step := range steps {
		if step() {
			return
		}
	}
}

func (d *decider) wakeAt(t time.Time) {
	if d.wake.IsZero() || t.Before(d.wake) {
		d.wake = t
	}
}

func (d *decider) do(actions ...action.Action) {
	d.out.Chains = append(d.out.Chains, action.Chain{Actions: actions})
}

// announce is do with an event.
func (d *decider) announce(n note, actions ...action.Action) {
	d.out.Chains = append(d.out.Chains, action.Chain{Actions: actions, Reason: n.reason, Message: n.message})
}

// save puts the finalizer before anything that it must clean up, and the plan before anything that rests on it.
func (d *decider) save() {
	if held := d.Cluster.DeepCopy(); controllerutil.AddFinalizer(held, v1alpha1.Finalizer) {
		d.out.First = append(d.out.First, action.Patch{From: d.Cluster, To: held})
	} else {
		d.saveAnnotations()
	}
	d.savePlan()
}
