package process

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// reaperScript kills the process groups that are still listed when its input
// ends, which is when the parent closes the pipe or dies, and then removes the
// folder $1. It is a shell so that it costs neither the start-up time nor the
// memory of another copy of this binary.
const reaperScript = `
trap '' INT TERM HUP QUIT
groups=' '
while read -r op id; do
	case "$op$groups" in
	+*) groups="$groups$id " ;;
	-*" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;;
	esac
done
for id in $groups; do kill -s KILL -- "-$id"; done
rm -rf -- "$1"
`

const (
	binaryName = ".binary"
	shell      = "/bin/sh"
)

// Host is what all the children of this process share: the reaper, and a
// folder with the binary under the name of each program.
type Host struct {
	dir    string
	reaper *exec.Cmd
	pipe   *os.File
	users  int
}

var (
	hostMu sync.Mutex
	host   *Host
)

// Acquire returns the process's Host, and starts it for its first user.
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

// Release undoes one Acquire. After the last, the reaper and the folder are gone.
func (h *Host) Release() error {
	hostMu.Lock()
	defer hostMu.Unlock()
	if h.users--; h.users > 0 {
		return nil
	}
	host = nil
	return h.stop()
}

// Executable is the file that runs the named program.
func (h *Host) Executable(program string) string { return filepath.Join(h.dir, program) }

// IsProgram reports whether a file is a link to this binary, or has the size of a copy of it. A nil Host has none.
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
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(temp, "sim-programs-")
	if err != nil {
		return nil, err
	}
	h := &Host{dir: dir}
	if err := h.startReaper(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the reaper: %w", err), os.Remove(dir))
	}
	if err := h.install(*programs); err != nil {
		return nil, errors.Join(fmt.Errorf("installing this binary in %s: %w", dir, err), h.stop())
	}
	return h, nil
}

func (h *Host) startReaper() error {
	// A system without a shell is a container, whose processes and files go with it.
	if _, err := os.Stat(shell); errors.Is(err, fs.ErrNotExist) {
		h.pipe, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		return err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	h.pipe = w
	h.reaper = exec.Command(shell, "-c", reaperScript, "sim-reaper", h.dir)
	h.reaper.Stdin = r
	// A group of its own keeps it alive when the parent's whole group is killed.
	h.reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := h.reaper.Start(); err != nil {
		w.Close()
		return err
	}
	return nil
}

func (h *Host) stop() error {
	h.pipe.Close()
	if h.reaper == nil {
		return os.RemoveAll(h.dir)
	}
	if err := h.reaper.Wait(); err != nil {
		return errors.Join(fmt.Errorf("reaper: %w", err), os.RemoveAll(h.dir))
	}
	return nil
}

// install links the binary where it can, so that parent and children share
// their text pages, and otherwise copies it once.
func (h *Host) install(programs map[string]func()) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The file may have been rebuilt since this process started.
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
	// A fork that inherited the open file would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}
