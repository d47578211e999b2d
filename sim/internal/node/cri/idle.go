package cri

import "syscall"

// idleProcess is a Process that runs nothing. The channel receives the exit code when a signal ends it.
type idleProcess chan int

// NewIdleProcess returns a Process that runs nothing, and exits when it gets SIGTERM, SIGINT or SIGKILL.
func NewIdleProcess() Process { return make(idleProcess, 1) }

func (idleProcess) PID() int    { return 0 }
func (t idleProcess) Wait() int { return <-t }

func (t idleProcess) Signal(sig syscall.Signal) {
	code, fatal := map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGINT: 0, syscall.SIGKILL: 137}[sig]
	if fatal {
		select {
		case t <- code:
		default:
		}
	}
}

// NewExitedProcess returns a Process that has already exited with the given code.
func NewExitedProcess(code int) Process {
	p := make(idleProcess, 1)
	p <- code
	return p
}
