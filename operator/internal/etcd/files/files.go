// Package files reads and changes the data directory of etcd. Unless a function says otherwise, etcd must not be
// running.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.uber.org/zap"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// ErrDamaged marks an error caused by corrupt file content, as opposed to an operating system error.
var ErrDamaged = errors.New("damaged")

// Dir is etcd's --data-dir.
type Dir string

// Database returns the path of the bbolt file.
func (d Dir) Database() string { return filepath.Join(string(d), "member", "snap", "db") }

func (d Dir) wal() string { return filepath.Join(string(d), "member", "wal") }

// HasLog reports whether the directory has a WAL, which is how etcd tells that a member has run before.
func (d Dir) HasLog() (bool, error) {
	entries, err := os.ReadDir(d.wal())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".wal") {
			return true, nil
		}
	}
	return false, nil
}

// Verify reads the WAL and every page of the database that is in use, and returns the last term and index of the raft
// log. In a directory that has no WAL yet, it reads only the database.
func (d Dir) Verify() (protocol.Log, error) {
	var log protocol.Log
	var snapshot, applied uint64
	hasLog, err := d.HasLog()
	if hasLog {
		err = judge("the write-ahead log", func() (err error) { log, snapshot, err = d.readLog(); return })
	}
	if err != nil {
		return log, err
	}
	if err := judge("the database", func() (err error) { applied, err = d.walkDatabase(); return }); err != nil {
		return log, err
	}
	// etcd replays its WAL from the last raft snapshot. All earlier entries must be in the database, or in a database
	// that was just received from the leader.
	if applied < snapshot {
		received := filepath.Join(filepath.Dir(d.Database()), fmt.Sprintf("%016x.snap.db", snapshot))
		if _, err := os.Stat(received); errors.Is(err, fs.ErrNotExist) {
			return log, fmt.Errorf("the database is %w: it ends at index %d, and the log starts at %d", ErrDamaged, applied, snapshot)
		}
	}
	return log, nil
}

// judge calls a function that reads files which may be corrupt. It turns any panic or error into ErrDamaged, except an
// error of the operating system or a database that is in use.
func judge(what string, read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s is %w: %v", what, ErrDamaged, p)
		}
	}()
	var errno syscall.Errno
	if err = read(); err == nil || errors.As(err, &errno) || errors.Is(err, errBusy) {
		return err
	}
	return fmt.Errorf("%s is %w: %w", what, ErrDamaged, err)
}

func (d Dir) lastSnapshot() (*walpb.Snapshot, error) {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), d.wal())
	if err != nil {
		return nil, err
	}
	if len(snapshots) == 0 {
		return nil, errors.New("it has no starting point")
	}
	return snapshots[len(snapshots)-1], nil
}

func (d Dir) readLog() (log protocol.Log, snapshot uint64, err error) {
	last, err := d.lastSnapshot()
	if err != nil {
		return log, 0, err
	}
	w, err := wal.OpenForRead(zap.NewNop(), d.wal(), last)
	if err != nil {
		return log, 0, err
	}
	defer w.Close()
	_, state, entries, err := w.ReadAll()
	if err != nil {
		return log, 0, err
	}
	log = protocol.Log{Term: last.GetTerm(), Index: last.GetIndex(), Commit: state.GetCommit()}
	if n := len(entries); n > 0 {
		log.Term, log.Index = entries[n-1].GetTerm(), entries[n-1].GetIndex()
	}
	return log, last.GetIndex(), nil
}
