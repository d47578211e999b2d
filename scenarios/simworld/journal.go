package simworld

import (
	"slices"
	"sync"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// keptEntries bounds the journal of a world that runs for days.
const keptEntries = 20_000

// journal records what the API server's own journal cannot see: the operator's writes to etcd, and its crashes.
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

// nextEtcdWrite returns the point just before the next write of a kind.
func (j *journal) nextEtcdWrite(kind string) world.CrashPoint {
	j.mu.Lock()
	defer j.mu.Unlock()
	return world.CrashPoint{Write: kind, Number: j.counts[kind] + 1}
}

// addEtcdWrite records a write that has succeeded, and returns the point just after it.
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

// pointOf returns the point just before or just after a write to Kubernetes.
func pointOf(w sim.Write, after bool) world.CrashPoint {
	return world.CrashPoint{Write: w.Verb + " " + w.Resource, Number: w.Number, After: after}
}

// Journal merges the operator's writes to Kubernetes with its writes to etcd and its crashes, oldest first. It covers
// every process so far.
func (w *World) Journal() (entries []world.Entry) {
	// The crashes are read first, so that none is listed without the write that it follows.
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
