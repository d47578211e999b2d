package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A sandbox takes over while packages are still being initialised, so any binary that has the simulator in it can be
// one, with no call in its main function.
func init() {
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	control, err := connOf(os.NewFile(controlFD, "control"))
	if err != nil {
		fmt.Fprintln(os.Stderr, processName+":", err)
		os.Exit(1)
	}
	s := &server{exits: map[int]chan int{}, containers: map[int]*thread{}}
	// Signals are caught rather than ignored, since children would inherit the ignoring.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	go s.reap(signals)
	for {
		files, err := receive(control, new(any))
		if err != nil {
			os.Exit(0) // The simulator is gone.
		}
		go s.serve(files)
	}
}

// server is the state of the sandbox's own process.
type server struct {
	mu     sync.Mutex
	family int
	// exits has a channel for the exit code of each running process that was asked for.
	exits map[int]chan int
	// containers holds the thread of each container, by the ID of its first process.
	containers map[int]*thread
}

// reap collects every process that exits, orphans included, as the first process of a PID namespace must.
func (s *server) reap(signals <-chan os.Signal) {
	for range signals {
		s.mu.Lock()
		for {
			var status syscall.WaitStatus
			pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
			if pid <= 0 {
				break
			}
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			if exit, ok := s.exits[pid]; ok {
				exit <- code
				delete(s.exits, pid)
			}
		}
		s.mu.Unlock()
	}
}

func (s *server) serve(files []*os.File) {
	defer closeAll(files)
	conn, err := connOf(files[0])
	if err != nil {
		return
	}
	defer conn.Close()
	var req request
	var made []*os.File
	switch err = json.NewDecoder(io.NewSectionReader(files[1], 0, math.MaxInt64)).Decode(&req); {
	case err != nil:
	case req.Command != nil:
		if err = s.run(conn, req, files[2:]); err == nil {
			return
		}
	case req.Pod != nil:
		made, err = s.setUp(*req.Pod)
	default:
		made, err = s.socket()
	}
	defer closeAll(made)
	if err != nil {
		_ = send(conn, reply{Error: fmt.Sprintf("%.2000v", err)})
		return
	}
	_ = send(conn, reply{}, made...) // This fails only if the simulator is gone.
}

// run starts a process, passes signals on to it, and reports its exit. It returns an error only if it has sent nothing.
func (s *server) run(conn *net.UnixConn, req request, streams []*os.File) (err error) {
	s.mu.Lock()
	t := s.containers[req.Beside]
	s.mu.Unlock()
	if req.Container != nil {
		t = newThread()
		defer t.end()
		if err := t.do(func() error { return enter(*req.Container, req.Command.Dir) }); err != nil {
			return err
		}
	} else if t == nil {
		return errStopped
	}
	var pid, pidfd int
	exit := make(chan int, 1)
	if err := t.do(func() (err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if pid, err = spawn(*req.Command, streams, &pidfd); err == nil {
			if s.exits[pid] = exit; req.Container != nil {
				s.containers[pid] = t
			}
		}
		return err
	}); err != nil {
		return err
	}
	handle := os.NewFile(uintptr(pidfd), "pidfd")
	_ = send(conn, reply{PID: pid}, handle)
	closeAll(append(streams, handle))
	go s.forwardSignals(conn, pid, exit)

	code := <-exit
	if req.Container != nil {
		s.mu.Lock()
		delete(s.containers, pid)
		s.mu.Unlock()
		_ = t.do(func() error { t.stopped = true; return killContainer() })
	}
	_ = send(conn, reply{ExitCode: code})
	return nil
}

func (s *server) forwardSignals(conn *net.UnixConn, pid int, exit chan int) {
	for {
		var sig syscall.Signal
		if _, err := receive(conn, &sig); err != nil {
			return
		}
		target := pid
		if sig == syscall.SIGKILL || sig == syscall.SIGSTOP || sig == syscall.SIGCONT {
			target = -pid
		}
		s.mu.Lock()
		if s.exits[pid] == exit {
			_ = syscall.Kill(target, sig)
		}
		s.mu.Unlock()
	}
}
