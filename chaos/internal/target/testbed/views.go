package testbed

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim"
)

// longestLag bounds the time for which the operator acts on an old view, if it never pauses. Its failed reconciles back
// off for about as long, and a cache that is behind for longer is rare.
const longestLag = 5 * time.Second

// NoteView notes the API's present state, for [Bed.RestartStale].
func (b *Bed) NoteView() {
	defer b.lock()()
	b.faults.noted = b.version
}

// NoteViewBefore notes the state that the API has just before a write.
func (b *Bed) NoteViewBefore(m Moment) (fired func() bool) {
	return b.arm(&trigger{Moment: m, before: func(sim.Change) { b.NoteView() }})
}

// RestartStale restarts the operator onto an API server whose cache of the given resources, or of all, is still at the
// noted state. The cache catches up once the operator has paused. It returns false if no state has been noted.
func (b *Bed) RestartStale(ctx context.Context, resources ...schema.GroupResource) (bool, error) {
	unlock := b.lock()
	version := b.faults.noted
	unlock()
	if version == 0 {
		return false, nil
	}
	catchUp := b.operator.ServeStale(version, resources...)
	defer catchUp()
	b.mark("An API server's cache is still at the noted state", func() { b.tracker.Spare = true })
	b.crash(b.presentPod(), "The operator restarts onto that server")
	if !Await(ctx, b.startTimeout(), func() bool { return b.Quiet() > 0 || b.Panic() != "" }) {
		return true, errors.New("the operator has not started on the stale view")
	}
	Await(ctx, longestLag, b.Paused)
	b.mark("The cache catches up", nil)
	return true, nil
}

// Hold keeps the changes of a resource from the operator. After expire it must list again, so it sees only the latest state.
func (b *Bed) Hold(kind string, resource schema.GroupResource) (expire func()) {
	end := b.operator.HoldWatches(resource)
	b.mark("The operator's watch of "+kind+" stalls", func() { b.tracker.Spare = true })
	return func() {
		watched := false
		for _, w := range b.operator.Watches() {
			watched = watched || w.Resource == resource
		}
		b.mark("That watch expires, and the operator lists again", func() {
			if watched {
				b.faults.relisting = map[schema.GroupResource]time.Time{resource: time.Now()}
			}
		})
		end()
	}
}

// HoldUntilRest is [Bed.Hold] until the cluster has done all that it can without the operator's seeing those changes.
func (b *Bed) HoldUntilRest(kind string, resource schema.GroupResource) {
	expire, began := b.Hold(kind, resource), time.Now()
	defer b.lock()()
	b.faults.lasting++
	b.spawn(func() {
		Await(b.ctx, 3*longestLag, func() bool {
			if time.Since(began) < 2*Pause || b.Quiet() < 2*Pause {
				return false
			}
			defer b.lock()()
			return !b.tracker.PodsBusy()
		})
		expire()
		defer b.lock()()
		b.faults.lasting--
	})
}

// HoldFrom is [Bed.HoldUntilRest] from just before a write, whose own change the operator then misses too.
func (b *Bed) HoldFrom(m Moment, kind string, resource schema.GroupResource) (fired func() bool) {
	return b.arm(&trigger{Moment: m, before: func(sim.Change) { b.HoldUntilRest(kind, resource) }})
}
