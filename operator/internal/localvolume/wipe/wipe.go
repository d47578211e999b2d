// Package wipe checks and wipes the directory of a local volume. It never touches anything outside that directory.
package wipe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Check fails unless path, below root, is a directory that holds nothing but an empty lost+found.
func Check(root, path string) error {
	dir, err := open(root, path)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isLostAndFound(entry) {
			if found, err := fs.ReadDir(dir.FS(), entry.Name()); err == nil && len(found) == 0 {
				continue
			}
		}
		return fmt.Errorf("the path already holds data (%q): save it and empty the directory", entry.Name())
	}
	return nil
}

// Wipe erases everything in path, below root. It keeps lost+found, emptied, and refuses to enter another file system.
func Wipe(root, path string) error {
	dir, err := open(root, path)
	if err != nil {
		return err
	}
	defer dir.Close()
	top, err := dir.Stat(".")
	if err != nil {
		return err
	}
	if err := empty(dir, ".", top); err != nil {
		return err
	}
	syscall.Sync()
	return Check(root, path)
}

func empty(dir *os.Root, name string, top fs.FileInfo) error {
	entries, err := fs.ReadDir(dir.FS(), name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		child := filepath.Join(name, entry.Name())
		if entry.IsDir() {
			info, err := dir.Lstat(child)
			if err != nil {
				return err
			}
			if info.Sys().(*syscall.Stat_t).Dev != top.Sys().(*syscall.Stat_t).Dev {
				return fmt.Errorf("another file system is mounted at %q inside the volume: unmount it", child)
			}
			if err := empty(dir, child, top); err != nil {
				return err
			}
		}
		if name != "." || !isLostAndFound(entry) {
			if err := dir.Remove(child); err != nil {
				return err
			}
		}
	}
	return nil
}

func isLostAndFound(entry fs.DirEntry) bool { return entry.IsDir() && entry.Name() == "lost+found" }

// open opens the directory at path, below root. It refuses every symbolic link on the way, since even one that stays
// below the root could lead into another volume.
func open(root, path string) (*os.Root, error) {
	if !filepath.IsLocal(path) || filepath.Clean(path) != path || path == "." {
		return nil, fmt.Errorf("%q is not a plain path below the root", path)
	}
	top, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	var walked string
	for part := range strings.SplitSeq(path, "/") {
		walked = filepath.Join(walked, part)
		info, err := top.Lstat(walked)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, errors.New("the path does not exist: mount the disk or make the directory")
		case err != nil:
			return nil, err
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%q is a symbolic link, which could lead out of the volume: name the real directory", part)
		case !info.IsDir():
			return nil, fmt.Errorf("%q is not a directory", part)
		}
	}
	return top.OpenRoot(path)
}
