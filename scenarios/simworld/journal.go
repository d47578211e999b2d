package simworld

import (
	"slices"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// keptEntries bounds the journal of a world that runs for days.
const keptEntries = 20_000

// journal counts the operator's writes, and knows at which of them it is to crash.
type journal struct {
	mu      sync.Mutex
	entries []world.Entry
	counts  map[string]int
	armed   []world.CrashPoint
}

func (j *journal) add(e world.Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.entries) > keptEntries {
		j.entries = slices.Clone(j.entries[keptEntries/2:])
	}
	e.At = time.Now()
	j.entries = append(j.entries, e)
}

// before comes ahead of each attempt at a write.
func (j *journal) before(kind string) (point world.CrashPoint, due bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	point = world.CrashPoint{Write: kind, Number: j.counts[kind] + 1}
	return point, j.disarm(point)
}

// after follows each write that has succeeded.
func (j *journal) after(kind, object string) (point world.CrashPoint, due bool) {
	j.mu.Lock()
	if j.counts == nil {
		j.counts = map[string]int{}
	}
	j.counts[kind]++
	point = world.CrashPoint{Write: kind, Number: j.counts[kind], After: true}
	due = j.disarm(point)
	j.mu.Unlock()
	j.add(world.Entry{Point: point, Object: object})
	return point, due
}

// disarm is called with the lock held.
func (j *journal) disarm(point world.CrashPoint) bool {
	i := slices.Index(j.armed, point)
	if i >= 0 {
		j.armed = slices.Delete(j.armed, i, i+1)
	}
	return i >= 0
}

// CrashAt does nothing if the point has been passed.
func (w *World) CrashAt(point world.CrashPoint) {
	j := &w.operator.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.armed = append(j.armed, point)
}

// Journal covers every manager so far.
func (w *World) Journal() []world.Entry {
	j := &w.operator.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}
