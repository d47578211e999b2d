package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// memberFolder is the only entry that etcd creates in its data directory.
const memberFolder = "member"

// LegacyData returns the path where an older operator's pod kept etcd's files. Such a pod used the member's directory
// itself as etcd's data directory.
func (d Dir) LegacyData() string { return filepath.Join(string(d), memberFolder) }

// MoveLegacyData moves an older operator's etcd files into the data directory, with one rename. It does nothing if they
// have been moved already.
func (d Dir) MoveLegacyData() error {
	if err := os.MkdirAll(d.Data(), 0o700); err != nil {
		return err
	}
	return ignoreMissing(rename(d.LegacyData(), filepath.Join(d.Data(), memberFolder)))
}

// MoveToMemberDir moves etcd's files from an older operator's data directory to a member's directory, unless that
// directory is in use. from and to are relative to the volume's root, and cannot lead out of it.
func MoveToMemberDir(root *os.Root, from, to string) error {
	if err := root.MkdirAll(to, 0o770); err != nil {
		return err
	}
	for _, name := range []string{memberFolder, Dir("").Data(), Dir("").identityPath()} {
		if _, err := root.Lstat(filepath.Join(to, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := root.Rename(filepath.Join(from, memberFolder), filepath.Join(to, memberFolder)); err != nil {
		return ignoreMissing(err)
	}
	return errors.Join(syncPath(filepath.Join(root.Name(), to)), syncPath(filepath.Join(root.Name(), from)), syncPath(root.Name()))
}

// Chown recursively changes the owner of a directory, without following symbolic links.
func Chown(root *os.Root, dir string, user, group int) error {
	return fs.WalkDir(root.FS(), filepath.Clean(dir), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Lchown(path, user, group)
	})
}
