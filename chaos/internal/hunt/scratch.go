package hunt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// scratchSuffix is added to a scratch folder's name only once the folder is locked, so that no other hunt takes it for
// abandoned.
const scratchSuffix = ".tmp"

// Scratch makes a folder in parent for the temporary files of a hunt's simulators. It first removes those that killed
// hunts have left there, which it knows by their free locks.
func Scratch(parent string) (dir string, remove func() error, err error) {
	if dir, err = os.MkdirTemp(parent, "holdfast-hunt-"); err != nil {
		return "", nil, fmt.Errorf("the temp dir cannot be used, so set TMPDIR to a folder that can be written: %w", err)
	}
	removeAbandoned(parent)
	lock, err := Lock(dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	if err := os.Rename(dir, dir+scratchSuffix); err != nil {
		return "", nil, errors.Join(err, lock.Close(), os.Remove(dir))
	}
	dir += scratchSuffix
	return dir, func() error { return errors.Join(os.RemoveAll(dir), lock.Close()) }, nil
}

// removeAbandoned removes the scratch folders that killed hunts have left. It ignores errors, since the next hunt will try again.
func removeAbandoned(parent string) {
	scratch := regexp.MustCompile(`^holdfast-hunt-\d+` + regexp.QuoteMeta(scratchSuffix) + `$`)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !scratch.MatchString(entry.Name()) || !ownedByUser(entry) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if lock, err := Lock(dir); err == nil {
			_ = errors.Join(os.RemoveAll(dir), lock.Close())
		}
	}
}

func ownedByUser(entry os.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
