//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"syscall"
)

var errNotLinux = errors.New("executables run in Linux namespaces, which this system lacks: use a Linux machine, a Go program given to sim.Main, or idle images")

// Sandbox cannot be started on this system.
type Sandbox struct{ Wire Wire }

// Process cannot be started on this system.
type Process struct{}

// Start fails.
func Start(Pod) (*Sandbox, error) { return nil, errNotLinux }

// Socket fails.
func (*Sandbox) Socket() (*os.File, error) { return nil, errNotLinux }

// Run fails.
func (*Sandbox) Run(Container, Command, [3]*os.File) (*Process, error) { return nil, errNotLinux }

// Close does nothing.
func (*Sandbox) Close() {}

// Exec fails.
func (*Process) Exec(Command, [3]*os.File) (*Process, error) { return nil, errNotLinux }

// PID returns 0.
func (*Process) PID() int { return 0 }

// Signal does nothing.
func (*Process) Signal(syscall.Signal) {}

// Wait returns 0.
func (*Process) Wait() int { return 0 }
