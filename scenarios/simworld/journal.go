package simworld

import (
	"slices"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// keptEntries limits the recorded etcd writes and crashes, for a simulator that runs for days.
const keptEntries = 20_000

// journal records what the simulated API server cannot see: the operator's writes to etcd, and its crashes.
type journal struct {
	mu      sync.Mutex
	entries []world.Entry
	// counts is the number of successful writes to etcd, by kind.
	counts map[string]int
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

// nextEtcdWrite returns the crash point just before the operator's next etcd write of the given kind.
func (j *journal) nextEtcdWrite(kind string) world.CrashPoint {
	j.mu.Lock()
	defer j.mu.Unlock()
	return world.CrashPoint{Write: kind, Number: j.counts[kind] + 1}
}

// addEtcdWrite records an etcd write that has succeeded, and returns the crash point just after it.
func (j *journal) addEtcdWrite(kind string) world.CrashPoint {
	j.mu.Lock()
	if j.counts == nil {
		j.counts = map[string]int{}
	}
	j.counts[kind]++
	point := world.CrashPoint{Write: kind, Number: j.counts[kind], After: true}
	j.mu.Unlock()
	j.add(world.Entry{Point: point})
	return point
}

// pointOf returns the crash point just before a write to Kubernetes or, if after is true, just after it.
func pointOf(w sim.Write, after bool) world.CrashPoint {
	return world.CrashPoint{Write: w.Verb + " " + w.Resource, Number: w.Number, After: after}
}

// Journal returns the operator's writes to Kubernetes and to etcd, and its crashes, oldest first. It covers every
// operator process so far.
func (w *World) Journal() (entries []world.Entry) {
	// Read the crashes before the API writes, so that no crash is listed without the write that preceded it.
	j := &w.operator.journal
	j.mu.Lock()
	own := slices.Clone(j.entries)
	j.mu.Unlock()
	for _, write := range w.operator.api.Writes() {
		entries = append(entries, world.Entry{At: write.At, Point: pointOf(write, true), Object: write.Name})
	}
	entries = append(entries, own...)
	slices.SortStableFunc(entries, func(a, b world.Entry) int { return a.At.Compare(b.At) })
	return entries
}
