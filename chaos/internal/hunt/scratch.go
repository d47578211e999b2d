package hunt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// scratchSuffix is added to a scratch folder's name only once the folder is locked. Other processes remove unlocked
// folders with this suffix, and would otherwise remove a folder that has just been created.
const scratchSuffix = ".tmp"

// Scratch makes and locks a folder in parent for the simulators' temporary files. It also removes the scratch folders
// that killed processes have left there, which it recognizes because they are not locked.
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

// removeAbandoned removes this user's scratch folders that no process has locked. It ignores errors, since the next run
// of fuzz will try again.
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
