package pagecache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// rollBack makes the folder hold only what was synced, and a part of the last write that was not.
func (v *volume) rollBack() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err != nil {
		return v.err
	}
	if err := v.recordWriteThrough(); err != nil {
		return err
	}
	changed, err := v.tearLastWrite()
	if err != nil {
		return err
	}
	return v.restoreDir(v.root, v.path, changed)
}

func (v *volume) recordWriteThrough() (err error) {
	for dir := range v.reachable() {
		if !dir.writeThrough {
			continue
		}
		err = errors.Join(err, v.recordBelow(dir, false))
		for _, n := range dir.entries {
			if n.kind.IsRegular() {
				err = errors.Join(err, v.recordContent(n))
			}
		}
	}
	return err
}

// tearLastWrite tears the write to the file that was changed last. It returns the files that differ from their record.
func (v *volume) tearLastWrite() (changed map[*inode]bool, err error) {
	var last *inode
	var lastTime time.Time
	var lastSectors []int64
	changed = map[*inode]bool{}
	for n := range v.reachable() {
		if !n.kind.IsRegular() {
			continue
		}
		sectors, err := v.changedSectors(n)
		if err != nil {
			return nil, err
		}
		now, nowErr := n.handle.Stat()
		synced, syncedErr := n.content.Stat()
		if err := errors.Join(nowErr, syncedErr); err != nil {
			return nil, err
		}
		if changed[n] = len(sectors) > 0 || now.Size() != synced.Size(); len(sectors) > 0 && now.ModTime().After(lastTime) {
			last, lastTime, lastSectors = n, now.ModTime(), sectors
		}
	}
	if last == nil {
		return changed, nil
	}
	return changed, v.tear(last, lastSectors)
}

// restoreDir makes the directory at path match its record. A file that has changed is replaced, never rewritten, since
// it may be a hard link to a file outside the volume.
func (v *volume) restoreDir(dir *inode, path string, changed map[*inode]bool) (err error) {
	info, err := dir.handle.Stat()
	if err != nil {
		return err
	}
	if err := os.Chmod(path, 0o700); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Chmod(path, info.Mode())) }()
	listed, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, entry := range listed {
		n := dir.entries[entry.Name()]
		if present, err := entry.Info(); err == nil && n != nil && idOf(present) == n.id && !changed[n] {
			kept[entry.Name()] = true
		} else if err := disk.RemoveAll(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	for name, n := range dir.entries {
		if !kept[name] {
			err = errors.Join(err, create(n, filepath.Join(path, name)))
		}
		if n.kind.IsDir() && err == nil {
			err = v.restoreDir(n, filepath.Join(path, name), changed)
		}
	}
	return err
}

// create makes a file or a link from its record, or an empty directory.
func create(n *inode, path string) error {
	switch n.kind {
	case fs.ModeDir:
		return os.Mkdir(path, 0o700)
	case fs.ModeSymlink:
		target := make([]byte, unix.PathMax)
		length, err := unix.Readlinkat(int(n.handle.Fd()), "", target)
		if err != nil {
			return err
		}
		return os.Symlink(string(target[:length]), path)
	}
	info, infoErr := n.handle.Stat()
	synced, syncedErr := n.content.Stat()
	if err := errors.Join(infoErr, syncedErr); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(update(file, n.content, synced.Size()), file.Chmod(info.Mode()), file.Close())
}
