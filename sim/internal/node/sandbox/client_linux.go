package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Sandbox is a running sandbox. Its methods are safe for concurrent use.
type Sandbox struct {
	Wire    Wire
	cmd     *exec.Cmd
	control *net.UnixConn
}

// Start creates the namespaces of a pod.
func Start(pod Pod) (*Sandbox, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{control: control, cmd: &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{processName}, Env: []string{"GOMAXPROCS=1"}, Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
			Setsid:      true,
		},
	}}
	err = s.cmd.Start()
	if theirs.Close(); err != nil {
		return nil, errors.Join(forbidden(err), control.Close())
	}
	conn, _, files, err := s.ask(request{Pod: &pod})
	if err != nil {
		s.Close()
		return nil, forbidden(err)
	}
	conn.Close()
	defer files[1].Close()
	s.Wire.Frames = files[0]
	if s.Wire.Listener, err = net.FileListener(files[1]); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// forbidden explains why a sandbox could not be started, and names the ways out.
func forbidden(cause error) error {
	return fmt.Errorf(`this system does not let executables run as containers: %w
They need Linux 5.12, its veth module, and user namespaces without privileges. To allow those:
  on Ubuntu 24.04 and later:  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  on other systems:           sudo sysctl user.max_user_namespaces=10000 kernel.unprivileged_userns_clone=1
  in Docker:                  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined
Or do without them: run the operator on the host, with "holdfast-sim run --idle-images -- COMMAND"`, cause)
}

// ask sends a request, and returns its first reply and the connection on which any other will come.
func (s *Sandbox) ask(req request, streams ...*os.File) (conn *net.UnixConn, r reply, files []*os.File, err error) {
	fd, err := unix.MemfdCreate("request", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, r, nil, os.NewSyscallError("memfd_create", err)
	}
	body := os.NewFile(uintptr(fd), "request")
	defer body.Close()
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, r, nil, err
	}
	if err = json.NewEncoder(body).Encode(req); err == nil {
		err = send(s.control, nil, append([]*os.File{theirs, body}, streams...)...)
	}
	if theirs.Close(); err == nil {
		files, err = receive(conn, &r)
	}
	if err != nil {
		r.Error = "the pod's sandbox is gone: " + err.Error()
	}
	if r.Error != "" {
		conn.Close()
		return nil, r, nil, errors.New(r.Error)
	}
	return conn, r, files, nil
}

// Socket returns a new TCP socket of the pod's network, which does not block.
func (s *Sandbox) Socket() (*os.File, error) {
	conn, _, files, err := s.ask(request{})
	if err != nil {
		return nil, err
	}
	return files[0], conn.Close()
}

// Run creates a container and starts its command, with the given standard input, output and error. The container ends
// when that process does.
func (s *Sandbox) Run(container Container, command Command, streams [3]*os.File) (*Process, error) {
	return s.start(request{Container: &container, Command: &command}, streams)
}

func (s *Sandbox) start(req request, streams [3]*os.File) (*Process, error) {
	conn, r, files, err := s.ask(req, streams[:]...)
	if err != nil {
		return nil, err
	}
	defer closeAll(files)
	p := &Process{sandbox: s, conn: conn, inner: r.PID}
	// The kernel shows the ID by which this process knows the one behind a pidfd, or -1 if that has exited.
	info, _ := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", files[0].Fd()))
	_, rest, _ := strings.Cut(string(info), "\nPid:")
	_, _ = fmt.Sscan(rest, &p.outer)
	return p, nil
}

// Close kills the sandbox and every process in it, and waits until they are gone.
func (s *Sandbox) Close() {
	_ = s.cmd.Process.Kill() // It fails only if the sandbox has already exited.
	_ = s.cmd.Wait()
	s.control.Close()
	if s.Wire.Listener != nil {
		s.Wire.Listener.Close()
	}
	s.Wire.Frames.Close()
}

// Process is a process in a container. Its starter must call Wait once.
type Process struct {
	sandbox      *Sandbox
	conn         *net.UnixConn
	inner, outer int
}

// Exec starts another process in the container that p was run in.
func (p *Process) Exec(command Command, streams [3]*os.File) (*Process, error) {
	return p.sandbox.start(request{Beside: p.inner, Command: &command}, streams)
}

// PID returns the process's ID on the host, or 0 if it exited at once.
func (p *Process) PID() int { return max(p.outer, 0) }

// Signal sends SIGKILL, SIGSTOP and SIGCONT to the process's whole group, and any other signal to it alone.
func (p *Process) Signal(sig syscall.Signal) { _ = send(p.conn, sig) } // It fails only after the exit.

// Wait returns the exit code: 128 plus the signal's number if a signal ended the process.
func (p *Process) Wait() int {
	defer p.conn.Close()
	r := reply{ExitCode: 128 + int(syscall.SIGKILL)} // With no reply, it has died with its sandbox.
	// A signal that the sandbox never read is reported once as a reset, ahead of the reply.
	if _, err := receive(p.conn, &r); errors.Is(err, syscall.ECONNRESET) {
		_, _ = receive(p.conn, &r)
	}
	return r.ExitCode
}
