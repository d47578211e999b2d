package csidriver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// disks is a folder whose mounts every node sees. Each volume is a tmpfs in it, whose size the kernel enforces. Beside
// that, a file holds the size of the disk that the file system may grow to. Each call can be repeated.
type disks string

func (d disks) path(volume string) string { return filepath.Join(string(d), filepath.Base(volume)) }

func (d disks) sizeFile(volume string) string {
	return filepath.Join(string(d), "size-"+filepath.Base(volume))
}

func (d disks) create(volume string, bytes int64, mode string) error {
	if !mounted(d.path(volume)) {
		if err := os.MkdirAll(d.path(volume), 0); err != nil {
			return err
		}
		if err := syscall.Mount("tmpfs", d.path(volume), "tmpfs", 0, fmt.Sprintf("size=%d,mode=%s", bytes, mode)); err != nil {
			return err
		}
	}
	return d.setSize(volume, bytes)
}

func (d disks) size(volume string) (int64, error) {
	text, err := os.ReadFile(d.sizeFile(volume))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(text), 10, 64)
}

func (d disks) setSize(volume string, bytes int64) error {
	name := d.sizeFile(volume)
	if err := os.WriteFile(name+".new", fmt.Append(nil, bytes), 0o644); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

func (d disks) remove(volume string) error {
	return errors.Join(unmount(d.path(volume)), os.RemoveAll(d.sizeFile(volume)))
}

// mounted reports whether a folder is on another file system than its parent.
func mounted(dir string) bool {
	var own, parent syscall.Stat_t
	return syscall.Stat(dir, &own) == nil && syscall.Stat(filepath.Dir(dir), &parent) == nil && own.Dev != parent.Dev
}

func bind(from, to string, readOnly bool) error {
	if !mounted(from) {
		return fmt.Errorf("no volume is mounted at %s", from)
	}
	if !mounted(to) {
		if err := errors.Join(os.MkdirAll(to, 0o750), syscall.Mount(from, to, "", syscall.MS_BIND, "")); err != nil {
			return err
		}
	}
	if !readOnly {
		return nil
	}
	return syscall.Mount("", to, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, "")
}

// unmount unmounts a folder if it is mounted, and removes it.
func unmount(dir string) error {
	if mounted(dir) {
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			return err
		}
	}
	if err := os.Remove(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func growFileSystem(dir string, bytes int64) error {
	return syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("size=", bytes))
}
