package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// CopyTree makes to a copy of the folder from, with its modes and links, in place of whatever was there. Files that a
// running program removes meanwhile are left out, and so are sockets and pipes. It fails, and leaves no copy, if from is
// discarded meanwhile.
func CopyTree(from, to string) error {
	if err := errors.Join(RemoveAll(to), MakeDir(to)); err != nil {
		return err
	}
	err := filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = copyEntry(name, filepath.Join(to, strings.TrimPrefix(name, from)), entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if _, gone := os.Stat(from); err != nil || gone != nil {
		return errors.Join(err, gone, RemoveAll(to))
	}
	return nil
}

// Discard removes the folder of a volume or a snapshot. It renames the folder first, so that [CopyTree] never takes a
// part of it for the whole.
func Discard(dir string) error {
	aside := dir + " (deleted)"
	if err := os.Rename(dir, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return RemoveAll(aside)
}

func copyEntry(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.Join(MakeDir(to), os.Chmod(to, info.Mode().Perm()|0o700))
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Chmod(info.Mode().Perm()), copied.Close())
}
