package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

// Segment is the path of one WAL segment file.
type Segment string

// SpentSegments returns the oldest WAL segments that a running etcd will never read again: those that it has unlocked,
// and whose entries all precede its newest raft snapshot. It returns none while etcd does not have the WAL open.
func (d Dir) SpentSegments() ([]Segment, error) {
	segments, err := indexed(d.wal(), ".wal")
	if err != nil || len(segments) < 2 {
		return nil, err
	}
	unlocked := 0
	for unlocked < len(segments) && !locked(segments[unlocked].path) {
		unlocked++
	}
	if unlocked == 0 || unlocked == len(segments) {
		return nil, nil
	}
	snapshots, err := indexed(d.snap(), ".snap")
	if err != nil || len(snapshots) == 0 {
		return nil, err
	}
	var spent []Segment
	for i := 0; i < unlocked && segments[i+1].index <= snapshots[len(snapshots)-1].index; i++ {
		spent = append(spent, Segment(segments[i].path))
	}
	return spent, nil
}

// Remove deletes the WAL segment. It takes the file's lock first, as etcd's own purge does, because etcd exits if a
// file vanishes in the middle of that purge.
func (s Segment) Remove() error {
	f, err := fileutil.TryLockFile(string(s), os.O_WRONLY, fileutil.PrivateFileMode)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.Remove(string(s)), f.Close())
}

// Defragmenting reports whether a running etcd is being defragmented, which shows as a temporary copy of its database.
func (d Dir) Defragmenting() bool { return len(d.inSnap("db.tmp")) > 0 }

// DropPartialCopies removes the incomplete database files that a crash can leave during a defragmentation, or while the
// leader sends a snapshot. etcd never reads either kind, and cleans up only the first.
func (d Dir) DropPartialCopies() error {
	var err error
	for _, path := range append(d.inSnap("db.tmp"), d.inSnap("tmp")...) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func (d Dir) snap() string { return filepath.Dir(d.Database()) }

// inSnap returns the paths of the files in etcd's snap directory whose names have the prefix. It returns none if the
// directory cannot be read.
func (d Dir) inSnap(prefix string) (paths []string) {
	entries, _ := os.ReadDir(d.snap())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(d.snap(), entry.Name()))
		}
	}
	return paths
}

// indexedFile is a WAL segment with the raft index of its first entry, or a raft snapshot file with the index of its
// last entry.
type indexedFile struct {
	path  string
	index uint64
}

// indexed lists the WAL segments or raft snapshot files in dir that have the given suffix, oldest first.
func indexed(dir, suffix string) ([]indexedFile, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []indexedFile
	for _, entry := range entries {
		var order, index uint64
		if _, err := fmt.Sscanf(entry.Name(), "%016x-%016x", &order, &index); err == nil && strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, indexedFile{filepath.Join(dir, entry.Name()), index})
		}
	}
	return files, nil
}

// locked reports whether a process has locked the file, and returns true if it cannot tell. It only queries the lock,
// since taking it even for a moment could make etcd's start fail.
func locked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	return syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type != syscall.F_UNLCK
}
