package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
)

// ErrLocked means that another process is working in the directory, or that a file server has not yet released its
// lock.
var ErrLocked = errors.New("another process holds a lock")

// Lock locks the directory without waiting. The lock survives an exec, so etcd goes on holding it. It also fails while
// another process has locked one of the files in further, since etcd would wait for such a lock forever without logging
// anything.
func (d Dir) Lock(further ...string) (unlock func(), err error) {
	unlock, err = flock(filepath.Join(string(d), "lock"), syscall.O_CREAT)
	if err != nil {
		return nil, err
	}
	for _, path := range further {
		release, err := flock(path, 0)
		if err == nil {
			release()
		} else if !errors.Is(err, fs.ErrNotExist) {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

// flock takes an exclusive lock on a file, without waiting. It uses a bare descriptor, because that of an os.File would
// be closed on exec.
func flock(path string, flags int) (release func(), err error) {
	fd, err := syscall.Open(path, syscall.O_RDWR|flags, 0o660)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	release = func() { _ = syscall.Close(fd) }
	if err := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		release()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("%w on %s", ErrLocked, path)
		}
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return release, nil
}
