package faults

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// keptWrites is the most writes that a journal keeps, which bounds memory in a simulator that runs for days.
const keptWrites = 20_000

// Write is one request to change an object. It has the fields of sim.Write, which describes them.
type Write struct {
	At                              time.Time
	Verb, Resource, Namespace, Name string
	Number                          int
	UserAgent                       string
}

// writeKind is a verb and a resource. Writes are numbered separately for each such pair.
type writeKind struct{ verb, resource string }

// Journal records and numbers the successful writes of one user. The zero value is ready for use.
type Journal struct {
	attempts atomic.Int64

	mu         sync.Mutex
	writes     []Write
	counts     map[writeKind]int
	beforeHook func(Write) error
	afterHook  func(Write)
}

// Writes returns the latest successful writes, oldest first.
func (j *Journal) Writes() []Write {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.writes)
}

// Attempts counts every request to write, whether or not it succeeded.
func (j *Journal) Attempts() int64 { return j.attempts.Load() }

// SetHooks sets the functions that are called, with no lock held, before each write and after each successful one.
func (j *Journal) SetHooks(before func(Write) error, after func(Write)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.beforeHook, j.afterHook = before, after
}

// before calls the before hook, if one is set, with w numbered as it will be if it succeeds. If the hook returns an
// error, the write is refused.
func (j *Journal) before(w Write) error {
	j.mu.Lock()
	w.At, w.Number = time.Now(), j.counts[writeKind{w.Verb, w.Resource}]+1
	hook := j.beforeHook
	j.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(w)
}

// after records a write that has succeeded, and passes it to the after hook, if one is set.
func (j *Journal) after(w Write) {
	kind := writeKind{w.Verb, w.Resource}
	j.mu.Lock()
	if j.counts == nil {
		j.counts = map[writeKind]int{}
	}
	j.counts[kind]++
	w.At, w.Number = time.Now(), j.counts[kind]
	if len(j.writes) > keptWrites {
		j.writes = slices.Clone(j.writes[keptWrites/2:])
	}
	j.writes = append(j.writes, w)
	hook := j.afterHook
	j.mu.Unlock()
	if hook != nil {
		hook(w)
	}
}
