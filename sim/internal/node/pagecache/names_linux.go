package pagecache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// recordPath calls record for each element of a path. It returns the last inode that exists, and the name of the first
// element that does not, if there is one.
func (v *volume) recordPath(path string, record func(dir *inode, name string) (*inode, error)) (n *inode, missing string, err error) {
	n = v.root
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(path, v.path), func(r rune) bool { return r == '/' }) {
		child, err := record(n, name)
		if child == nil {
			return n, name, err
		}
		n = child
	}
	return n, "", nil
}

// recordName records one entry of a directory. It returns nil if there is none, or if it is a socket, a pipe or a device.
func (v *volume) recordName(dir *inode, name string) (*inode, error) {
	n, err := v.lookUp(dir, name)
	if n != nil {
		dir.link(name, n)
	}
	return n, err
}

// recordUnlessMoved is recordName, except that a directory which has a recorded name keeps it.
func (v *volume) recordUnlessMoved(dir *inode, name string) (*inode, error) {
	n, err := v.lookUp(dir, name)
	if n != nil && (!n.kind.IsDir() || !n.linked()) {
		dir.link(name, n)
	}
	return n, err
}

func (v *volume) lookUp(dir *inode, name string) (*inode, error) {
	if !dir.kind.IsDir() {
		return nil, nil
	}
	n, err := v.open(filepath.Join(dir.hostPath(), name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return n, err
}

// linked reports whether the inode still has the name under which it was last recorded.
func (n *inode) linked() bool { return n.parent != nil && n.parent.entries[n.name] == n }

// link records an entry of the directory n.
func (n *inode) link(name string, child *inode) {
	if n.entries[name] == child {
		return
	}
	// A rename is atomic, so the old name goes as the new one comes. A hard link keeps both.
	if child.linked() {
		if old, err := os.Lstat(filepath.Join(child.parent.hostPath(), child.name)); err != nil || idOf(old) != child.id {
			delete(child.parent.entries, child.name)
		}
	}
	n.entries[name], child.parent, child.name = child, n, name
}

// rooted reports whether recorded names lead from the root to an inode. Directories that have moved can form a cycle.
func (v *volume) rooted(n *inode) bool {
	for range v.inodes {
		if n == v.root || !n.linked() {
			break
		}
		n = n.parent
	}
	return n == v.root
}
