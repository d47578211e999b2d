package provisioner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Tmpfs is a folder in which each volume is a file system in memory, whose size the kernel enforces.
type Tmpfs string

// Path implements Disks.
func (t Tmpfs) Path(volume string) string { return filepath.Join(string(t), filepath.Base(volume)) }

// Create implements Disks.
func (t Tmpfs) Create(volume string, size int64, mode string) error {
	// If the remount in Grow succeeds, the volume is already mounted, and a second mount would hide its data.
	if t.Grow(volume, size) == nil {
		return nil
	}
	if err := os.MkdirAll(t.Path(volume), 0); err != nil {
		return err
	}
	return syscall.Mount("tmpfs", t.Path(volume), "tmpfs", 0, fmt.Sprintf("size=%d,mode=%s", size, mode))
}

// Grow implements Disks.
func (t Tmpfs) Grow(volume string, size int64) error {
	return syscall.Mount("tmpfs", t.Path(volume), "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("size=", size))
}

// Remove implements Disks.
func (t Tmpfs) Remove(volume string) error {
	if err := syscall.Unmount(t.Path(volume), syscall.MNT_DETACH); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOENT) {
		return err
	}
	return os.RemoveAll(t.Path(volume))
}
