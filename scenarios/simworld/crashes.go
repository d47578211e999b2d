package simworld

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// crashPlan says when the operator is to crash.
type crashPlan struct {
	afterEachWrite atomic.Bool

	mu     sync.Mutex
	points []world.CrashPoint
}

// due reports whether the operator is to crash at point. Each point that CrashAt has added causes only one crash.
func (c *crashPlan) due(point world.CrashPoint) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.points, point)
	if i >= 0 {
		c.points = slices.Delete(c.points, i, i+1)
	}
	return i >= 0 || point.After && c.afterEachWrite.Load()
}

// reach is called just before and after each write by operator process p, and crashes p if a crash is planned there. p
// is nil if it has already ended.
func (o *operator) reach(point world.CrashPoint, p *process) {
	if o.crashPlan.due(point) {
		o.crash(point, p)
	}
}

func (o *operator) crash(at world.CrashPoint, p *process) {
	o.crashes.Add(1)
	o.journal.add(world.Entry{Point: at, Crash: true})
	if p != nil {
		p.kill()
	}
}

// beforeAPIWrite is called by the API server before each of the operator's writes. It crashes the operator if that is
// planned, and refuses a write from a process that has been killed.
func (o *operator) beforeAPIWrite(w sim.Write) error {
	if p := o.writer(w); p != nil {
		if o.reach(pointOf(w, false), p); p.ctx.Err() == nil {
			return nil
		}
	}
	return errKilled
}

// afterAPIWrite is the API server's hook after each of the operator's writes that has succeeded.
func (o *operator) afterAPIWrite(w sim.Write) { o.reach(pointOf(w, true), o.writer(w)) }

// writer returns the process that sent a write, or nil if it has ended.
func (o *operator) writer(w sim.Write) *process {
	found, _ := o.processes.Load(w.UserAgent)
	p, _ := found.(*process)
	return p
}

// CrashAt plans one crash of the operator, just before or after a write. It never happens if that write has already
// been made.
func (w *World) CrashAt(point world.CrashPoint) {
	c := &w.operator.crashPlan
	c.mu.Lock()
	defer c.mu.Unlock()
	c.points = append(c.points, point)
}

// CrashAfterEachWrite kills the operator after each of its writes to Kubernetes or etcd, except those to the Lease and
// to Events, which nothing depends on.
func (w *World) CrashAfterEachWrite() (crashes func() int, undo func()) {
	o := w.operator
	o.crashPlan.afterEachWrite.Store(true)
	return func() int { return int(o.crashes.Load()) }, func() { o.crashPlan.afterEachWrite.Store(false) }
}

// CrashOperator kills the operator process that holds the Lease. It does nothing while the operator is stopped.
func (w *World) CrashOperator() {
	if p := w.operator.leader.Load(); p != nil && p.ctx.Err() == nil {
		w.operator.crash(world.CrashPoint{}, p)
	}
}
