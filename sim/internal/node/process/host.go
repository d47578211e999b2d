package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const binaryName = ".binary"

// Host is what all the children of this process share: the reaper process that cleans up after them, and a folder that
// holds the binary under the name of each program.
type Host struct {
	dir string
	// pipe is the reaper's input, which it reads for as long as the folder exists.
	pipe   *os.File
	remove func() error
	users  int
}

var (
	hostMu sync.Mutex
	host   *Host
)

// Acquire returns the Host that this process shares, and creates it if nobody holds it yet.
func Acquire() (*Host, error) {
	hostMu.Lock()
	defer hostMu.Unlock()
	if host == nil {
		h, err := startHost()
		if err != nil {
			return nil, err
		}
		host = h
	}
	host.users++
	return host, nil
}

// Release undoes one Acquire. The last Release removes the Host's folder.
func (h *Host) Release() error {
	hostMu.Lock()
	defer hostMu.Unlock()
	if h.users--; h.users > 0 {
		return nil
	}
	host = nil
	return h.remove()
}

// Executable is the file that runs the named program.
func (h *Host) Executable(program string) string { return filepath.Join(h.dir, program) }

// IsProgram reports whether a file is a link to this binary, or has the size of a copy of it. It returns false on a nil
// Host.
func (h *Host) IsProgram(file string) bool {
	if h == nil {
		return false
	}
	binary, err := os.Stat(filepath.Join(h.dir, binaryName))
	if err != nil {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && info.Size() == binary.Size()
}

func startHost() (*Host, error) {
	programs := registry.Load()
	if programs == nil {
		return nil, errors.New("containers need sim.Main to be called first, in main or TestMain")
	}
	folder, err := NewTempDir("sim-programs-")
	if err != nil {
		return nil, err
	}
	h := &Host{dir: folder.Path, pipe: folder.reaper.pipe, remove: folder.Remove}
	if err := h.install(*programs); err != nil {
		return nil, errors.Join(fmt.Errorf("installing this binary in %s: %w", h.dir, err), h.remove())
	}
	return h, nil
}

// install puts the binary into the folder under each program's name. It uses a hard link where it can, so that parent
// and children share their text pages, and otherwise copies the binary once.
func (h *Host) install(programs map[string]func()) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Use /proc/self/exe if the binary on disk has been rebuilt since this process started.
	if running, err := os.Stat("/proc/self/exe"); err == nil {
		if onDisk, err := os.Stat(self); err != nil || !os.SameFile(running, onDisk) {
			self = "/proc/self/exe"
		}
	} else if self, err = filepath.EvalSymlinks(self); err != nil {
		return err
	}
	binary := filepath.Join(h.dir, binaryName)
	if os.Link(self, binary) != nil {
		if err := copyExecutable(self, binary); err != nil {
			return err
		}
	}
	const mayExecute = 1
	if err := syscall.Access(binary, mayExecute); err != nil {
		return fmt.Errorf("programs may not run there, as on a file system mounted noexec; set TMPDIR to another folder: %w", err)
	}
	for name := range programs {
		if err := os.Link(binary, h.Executable(name)); err != nil {
			return err
		}
	}
	return nil
}

func copyExecutable(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	// Block forks while the file is open for writing. A child that inherited it would make executing it fail with "text
	// file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}
