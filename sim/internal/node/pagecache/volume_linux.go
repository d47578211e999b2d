package pagecache

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// volume is the record of what is synced in one folder of the host.
type volume struct {
	path, scratch string
	// nodes holds the nodes that may have unsynced writes. The Cache's lock guards it.
	nodes map[string]bool

	mu sync.Mutex
	// root is nil once the volume is closed.
	root   *inode
	inodes map[inodeID]*inode
	// err is the first failure to record a sync. A power cut then changes nothing, and reports it.
	err error
}

type inodeID struct{ device, number uint64 }

func idOf(info fs.FileInfo) inodeID {
	stat := info.Sys().(*syscall.Stat_t)
	return inodeID{stat.Dev, stat.Ino}
}

func linksOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// inode is a file, a directory or a symbolic link, as it was last synced.
type inode struct {
	id inodeID
	// handle refers to the host's inode, whose number therefore cannot be used again.
	handle *os.File
	kind   fs.FileMode
	// content is nil for a file that was never synced.
	content *os.File
	entries map[string]*inode
	// parent and name are where the inode was last recorded.
	parent *inode
	name   string
	// writeThrough marks a directory in which a file was opened with O_SYNC or O_DSYNC. Writes to such a file cannot be
	// seen, so the directory's files lose nothing.
	writeThrough bool
}

// hostPath returns a path that leads to the host's inode, wherever that is now.
func (n *inode) hostPath() string { return fmt.Sprint("/proc/self/fd/", n.handle.Fd()) }

func (n *inode) close() {
	n.handle.Close()
	if n.content != nil {
		n.content.Close()
	}
}

// newVolume records everything in a folder as synced.
func newVolume(path, scratch string) *volume {
	v := &volume{path: path, scratch: scratch, nodes: map[string]bool{}, inodes: map[inodeID]*inode{}}
	v.root, v.err = v.open(path)
	v.syncTree(path)
	return v
}

// gone reports whether the folder has been removed or replaced.
func (v *volume) gone() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	info, err := os.Stat(v.path)
	return err != nil || v.root != nil && idOf(info) != v.root.id
}

func (v *volume) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, n := range v.inodes {
		n.close()
	}
	v.root, v.inodes = nil, nil
}

// change runs f with the lock held, unless the volume is closed, and keeps its error.
func (v *volume) change(f func() error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.root != nil && v.err == nil {
		v.err = f()
	}
}

// sync records a sync of the inode that is at a path. It returns false if that path no longer leads to it.
func (v *volume) sync(path string, id inodeID) (found bool) {
	found = true
	v.change(func() error {
		n, rest, err := v.recordPath(path, v.recordUnlessMoved)
		if found = err != nil || rest == "" && n.id == id; err != nil || !found {
			return err
		}
		if err := v.record(n, false); err != nil || v.rooted(n) {
			return err
		}
		// What has just been synced must not be lost, so the renames above it are kept after all.
		_, _, err = v.recordPath(path, v.recordName)
		return err
	})
	return found
}

// syncTree records everything at and below a path, or that nothing is there.
func (v *volume) syncTree(path string) {
	v.change(func() error {
		n, missing, err := v.recordPath(path, v.recordName)
		if err != nil {
			return err
		}
		if missing != "" {
			delete(n.entries, missing)
			return nil
		}
		return v.record(n, true)
	})
}

func (v *volume) markWriteThrough(dir string) {
	v.change(func() error {
		n, missing, err := v.recordPath(dir, v.recordUnlessMoved)
		if err == nil && missing == "" {
			n.writeThrough = true
		}
		return err
	})
}

// open returns the record of the inode at a path, which it begins if there is none.
func (v *volume) open(path string) (*inode, error) {
	handle, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat()
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return nil, errors.Join(err, handle.Close())
	}
	if known := v.inodes[idOf(info)]; known != nil {
		return known, handle.Close()
	}
	n := &inode{id: idOf(info), handle: handle, kind: info.Mode().Type()}
	if info.IsDir() {
		n.entries = map[string]*inode{}
	}
	v.inodes[n.id] = n
	return n, nil
}

// record records a file's content or a directory's entries, and if deep is set also everything below those.
func (v *volume) record(n *inode, deep bool) error {
	if n.kind.IsDir() {
		defer v.dropUnreachable()
	}
	return v.recordBelow(n, deep)
}

func (v *volume) recordBelow(n *inode, deep bool) error {
	if n.kind.IsRegular() {
		return v.recordContent(n)
	}
	if !n.kind.IsDir() {
		return nil
	}
	listed, err := os.ReadDir(n.hostPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present := map[string]bool{}
	for _, entry := range listed {
		child, err := v.recordName(n, entry.Name())
		if present[entry.Name()] = child != nil; child != nil && deep {
			err = v.recordBelow(child, true)
		}
		if err != nil {
			return err
		}
	}
	maps.DeleteFunc(n.entries, func(name string, _ *inode) bool { return !present[name] })
	return nil
}

// reachable returns the inodes that a power cut would leave.
func (v *volume) reachable() map[*inode]bool {
	found := map[*inode]bool{v.root: true}
	for queue := []*inode{v.root}; len(queue) > 0; queue = queue[1:] {
		for _, child := range queue[0].entries {
			if !found[child] {
				found[child], queue = true, append(queue, child)
			}
		}
	}
	return found
}

// dropUnreachable closes each inode that has no name, either in the record or on the host.
func (v *volume) dropUnreachable() {
	reachable := v.reachable()
	for id, n := range v.inodes {
		if reachable[n] {
			continue
		}
		if info, err := n.handle.Stat(); err == nil && linksOf(info) == 0 {
			n.close()
			n.entries = nil
			delete(v.inodes, id)
		}
	}
}
