package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// startupGOGC is a GOGC value that keeps the garbage collector from running while the binary's packages initialise.
// Dispatch puts the default back.
const startupGOGC = "401"

// Command describes a child process to start.
type Command struct {
	// Args[0] is the absolute path of the file to execute.
	Args []string
	// Env is the whole environment: a child inherits none of the parent's.
	Env []string
	Dir string
	// A stream that is nil is the null device.
	Stdin          *os.File
	Stdout, Stderr io.Writer
}

// Process is a started child, the leader of a process group of its own.
type Process struct {
	cmd  *exec.Cmd
	host *Host

	mu     sync.Mutex
	exited bool
}

// Start starts a child. The caller must Wait for it.
func (h *Host) Start(c Command) (*Process, error) {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	// A binary that was built with the race detector would otherwise sleep for a second as it exits.
	cmd.Env = []string{"GOGC=" + startupGOGC, "GORACE=atexit_sleep_ms=0"}
	// Give each child one thread: children share the cores, and a second thread mostly spins in search of work.
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	cmd.Env = append(cmd.Env, c.Env...)
	cmd.Env = append(cmd.Env, childEnv+"=1", freshEnv+"=1")
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		cmd.Env = append(cmd.Env, "GOCOVERDIR="+dir)
	}
	if cmd.Stdout, cmd.Stderr = c.Stdout, c.Stderr; c.Stdin != nil {
		cmd.Stdin = c.Stdin
	}
	cmd.ExtraFiles = []*os.File{h.pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A grandchild that holds the output open must not hide the child's exit.
	cmd.WaitDelay = time.Second
	if err := asBatch(cmd.Start); err != nil {
		return nil, err
	}
	return &Process{cmd: cmd, host: h}, nil
}

// PID is the child's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends SIGKILL, SIGSTOP and SIGCONT to the child's whole group, and
// any other signal to the child alone. After its exit it does nothing.
func (p *Process) Signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exited {
		return
	}
	// Either call fails only if the child has just exited.
	if sig == syscall.SIGKILL || sig == syscall.SIGSTOP || sig == syscall.SIGCONT {
		_ = syscall.Kill(-p.PID(), sig)
	} else {
		_ = p.cmd.Process.Signal(sig)
	}
}

// Wait waits for the child, kills what is left of its group, and returns its
// exit code: 128 plus the signal's number if a signal ended it.
func (p *Process) Wait() int {
	_ = p.cmd.Wait() // ProcessState, read below, says all that the error would.
	p.mu.Lock()
	p.exited = true
	p.mu.Unlock()
	_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
	fmt.Fprintf(p.host.pipe, "- %d\n", p.PID())
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}
