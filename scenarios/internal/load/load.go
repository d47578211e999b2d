// Package load tells whether the machine is too busy for a time-out to mean anything.
package load

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// work is how long a measurement computes. That is long enough to outlast the head start that a scheduler gives a
	// thread which has slept.
	work = 20 * time.Millisecond
	// slowest is how many times longer than on an idle machine the work may take before the machine counts as
	// overloaded. A run of `holdfast-chaos fuzz` that keeps every core busy stays below it.
	slowest = 8
)

// Sample is how long some work took, and how long it would have taken on an idle machine. Samples add up.
type Sample struct{ Took, Ideal time.Duration }

// Add is the sum of two samples.
func (s Sample) Add(other Sample) Sample { return Sample{s.Took + other.Took, s.Ideal + other.Ideal} }

// Overloaded reports whether the work took too long for a time-out to mean anything. It is false for the zero value.
func (s Sample) Overloaded() bool { return s.Took > slowest*s.Ideal }

// Measure keeps one thread busy for a moment, and compares the time that passed with the CPU time that it got. That detects
// other programs, this program's own goroutines and a cgroup's limit alike.
func Measure() Sample {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began, used := time.Now(), threadTime()
	for threadTime()-used < work && time.Since(began) < 100*work {
		continue
	}
	return Sample{Took: time.Since(began), Ideal: threadTime() - used}
}

func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // It fails only for a clock that does not exist.
	return time.Duration(t.Nano())
}
