package process

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the kernel may end a child's sleep, so that it can end several at once. The Go runtime's
// monitor thread otherwise wakes every 20 µs in each child that has just had work.
const timerSlack = 2 * time.Millisecond

// asBatch calls start so that the process which it starts gets timer slack, and the scheduling policy under which a
// process that wakes does not preempt another. Many small servers on few cores otherwise spend about a quarter of their
// time on switching. A process inherits both from the thread that forks it. A kernel that refuses them costs only time.
func asBatch(start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if slack, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0, 0, 0)
		defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) }()
	}
	if usual, err := unix.SchedGetAttr(0, 0); err == nil && usual.Policy == unix.SCHED_NORMAL {
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: usual.Nice}, 0)
		defer func() { _ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: usual.Nice}, 0) }()
	}
	return start()
}
