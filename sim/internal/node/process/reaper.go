package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// reaperScript keeps a list of process groups and one of folders in $1. When its input ends, which is when the parent
// closes the pipe or dies, it kills the groups that are still listed, and then removes the folders. It tries the
// removal twice, in case a folder is read-only, or a dying process was still writing to it. It is a shell script so
// that it costs neither the start-up time nor the memory of another copy of this binary.
const reaperScript = `
trap '' INT TERM HUP QUIT
groups=' '
folders=' '
while read -r op id; do
	case "$op" in
	+) groups="$groups$id " ;;
	-) case "$groups" in *" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;; esac ;;
	made) folders="$folders$id " ;;
	gone) case "$folders" in *" $id "*) folders="${folders%% $id *} ${folders#* $id }" ;; esac ;;
	esac
done
for id in $groups; do kill -s KILL -- "-$id"; done
for id in $folders; do
	rm -rf -- "$1/$id" || { sleep 1; chmod -R u+rwx "$1/$id"; rm -rf -- "$1/$id"; }
done
`

const shell = "/bin/sh"

// plainPrefix matches the prefixes that keep a folder's name a single word in the reaper's script.
var plainPrefix = regexp.MustCompile(`^[A-Za-z0-9-]*$`)

// reaper is a process that outlives this one, to clean up after it.
type reaper struct {
	temp    string
	cmd     *exec.Cmd
	pipe    *os.File
	folders int
}

var (
	reapersMu sync.Mutex
	// reapers holds one reaper for each temp dir in which this process has folders.
	reapers = map[string]*reaper{}
)

// TempDir is a folder that does not outlast this process.
type TempDir struct {
	// Path is the folder's absolute path.
	Path string
	// Remove removes the folder, and may be called more than once.
	Remove func() error

	reaper *reaper
}

// NewTempDir makes a folder in the system's temp dir. A reaper removes only what was made here, and only once this
// process has ended.
func NewTempDir(prefix string) (*TempDir, error) {
	if !plainPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("the prefix %q of a temporary folder may have only letters, digits and dashes", prefix)
	}
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	r, err := acquireReaper(temp)
	if err != nil {
		return nil, fmt.Errorf("starting the reaper: %w", err)
	}
	path, err := os.MkdirTemp(temp, prefix)
	if err != nil {
		return nil, errors.Join(err, r.release())
	}
	folder := &TempDir{Path: path, reaper: r}
	folder.Remove = sync.OnceValue(func() error { return errors.Join(disk.RemoveAll(path), r.tell("gone", path), r.release()) })
	if err := r.tell("made", path); err != nil {
		return nil, errors.Join(err, folder.Remove())
	}
	return folder, nil
}

func (r *reaper) tell(op, path string) error {
	if _, err := fmt.Fprintln(r.pipe, op, filepath.Base(path)); err != nil {
		return fmt.Errorf("reaper: %w", err)
	}
	return nil
}

func acquireReaper(temp string) (*reaper, error) {
	reapersMu.Lock()
	defer reapersMu.Unlock()
	if reapers[temp] == nil {
		r := &reaper{temp: temp}
		if err := r.start(); err != nil {
			return nil, err
		}
		reapers[temp] = r
	}
	reapers[temp].folders++
	return reapers[temp], nil
}

func (r *reaper) start() error {
	// A system without a shell is assumed to be a container. It needs no reaper, since its processes and files end with
	// it.
	if _, err := os.Stat(shell); errors.Is(err, fs.ErrNotExist) {
		r.pipe, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		return err
	}
	input, pipe, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	r.pipe = pipe
	r.cmd = exec.Command(shell, "-c", reaperScript, "sim-reaper", r.temp)
	r.cmd.Stdin = input
	// The reaper gets its own process group, so that it survives when the parent's whole group is killed.
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := r.cmd.Start(); err != nil {
		pipe.Close()
		return err
	}
	return nil
}

// release notes that a folder is gone, and ends the reaper if that was its last.
func (r *reaper) release() error {
	reapersMu.Lock()
	defer reapersMu.Unlock()
	if r.folders--; r.folders > 0 {
		return nil
	}
	delete(reapers, r.temp)
	if r.pipe.Close(); r.cmd == nil {
		return nil
	}
	if err := r.cmd.Wait(); err != nil {
		return fmt.Errorf("reaper: %w", err)
	}
	return nil
}
