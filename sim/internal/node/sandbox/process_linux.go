package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var errStopped = errors.New("the container is not running")

// thread is a thread of the sandbox that has a container's mount namespace. The processes that it starts inherit that.
type thread struct {
	work  chan func()
	ended chan struct{}
	// stopped refuses further work. Only the thread itself uses it.
	stopped bool
}

func newThread() *thread {
	t := &thread{work: make(chan func()), ended: make(chan struct{})}
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with this goroutine.
		for {
			select {
			case f := <-t.work:
				f()
			case <-t.ended:
				return
			}
		}
	}()
	return t
}

func (t *thread) do(f func() error) error {
	result := make(chan error, 1)
	select {
	case t.work <- func() {
		if t.stopped {
			result <- errStopped
		} else {
			result <- f()
		}
	}:
		return <-result
	case <-t.ended:
		return errStopped
	}
}

func (t *thread) end() { close(t.ended) }

// spawn starts a process in a user namespace of its own, where it has the container's user ID and no right to change
// the container's mounts.
func spawn(c Command, streams []*os.File, pidfd *int) (int, error) {
	file, err := lookPath(c)
	if err != nil {
		return 0, fmt.Errorf("exec: %q: %w", c.Args[0], err)
	}
	if file == c.Fallback {
		c.Args[0] = file // Some programs find their own files from this.
	}
	pid, err := syscall.ForkExec(file, c.Args, &syscall.ProcAttr{
		Dir: c.Dir, Env: c.Env, Files: []uintptr{streams[0].Fd(), streams[1].Fd(), streams[2].Fd()},
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: c.UID, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: c.GID, Size: 1}},
			Setsid:      true, Setctty: c.Terminal, PidFD: pidfd,
		},
	})
	if errors.Is(err, syscall.ENOENT) {
		return 0, fmt.Errorf("exec %s: its interpreter is missing: %w", file, err)
	} else if err != nil {
		return 0, fmt.Errorf("exec %s: %w", file, err)
	}
	return pid, nil
}

func lookPath(c Command) (string, error) {
	name, dirs := c.Args[0], []string{c.Dir}
	missing := fmt.Errorf("stat %s: no such file or directory", name)
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	} else if !strings.Contains(name, "/") {
		missing = errors.New("executable file not found in $PATH")
		for _, entry := range c.Env {
			if list, ok := strings.CutPrefix(entry, "PATH="); ok {
				dirs = filepath.SplitList(list)
			}
		}
	}
	for _, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, name), nil
		}
	}
	if c.Fallback != "" {
		return c.Fallback, nil
	}
	return "", missing
}

// killContainer kills every process that shares the calling thread's mount namespace, and returns once none is left.
func killContainer() error {
	own, err := os.Readlink("/proc/thread-self/ns/mnt")
	for found := err == nil; found; {
		found = false
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, _ := strconv.Atoi(entry.Name())
			if theirs, _ := os.Readlink("/proc/" + entry.Name() + "/ns/mnt"); pid > 1 && theirs == own {
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
	}
	return err
}
