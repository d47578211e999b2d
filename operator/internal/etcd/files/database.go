package files

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// These are the names of buckets and keys in etcd's database, which are the same from 3.5 to 3.7. Importing them would
// link all of etcd's server.
var (
	keyBucket        = []byte("key")
	metaBucket       = []byte("meta")
	appliedIndex     = []byte("consistent_index")
	appliedTerm      = []byte("term")
	scheduledCompact = []byte("scheduledCompactRev")
	storageVersion   = []byte("storageVersion")
	clusterBucket    = []byte("cluster")
	clusterVersion   = []byte("clusterVersion")
)

const lockTimeout = time.Second

// errBusy means that another process has the database open.
var errBusy = bolterrors.ErrTimeout

func (d Dir) open(readOnly bool) (*bolt.DB, error) {
	return bolt.Open(d.Database(), 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: lockTimeout, NoFreelistSync: true})
}

// walkDatabase visits every key, and returns the index of the last entry that was applied. bbolt's own check runs in a
// goroutine, where a fault on a bad page could not be caught.
func (d Dir) walkDatabase() (applied uint64, err error) {
	// A missing or empty database is not damage: etcd recreates it and fills it from the WAL.
	if info, err := os.Stat(d.Database()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return 0, nil
	}
	db, err := d.open(true)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	err = db.View(func(tx *bolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			applied = leadingNumber(meta.Get(appliedIndex))
		}
		return visitKeys(tx)
	})
	return applied, err
}

func visitKeys(tx *bolt.Tx) error {
	return tx.ForEach(func(_ []byte, b *bolt.Bucket) error {
		return b.ForEach(func(_, _ []byte) error { return nil })
	})
}

// RaiseRevision increases etcd's revision by the given amount and marks all earlier revisions as compacted, so that
// every watcher lists again.
func (d Dir) RaiseRevision(by uint64) error {
	if _, snapshot, err := d.readLog(); err != nil {
		return err
	} else if snapshot == 0 {
		return errors.New("the log has no snapshot, so new members would replay it and miss the raised revision")
	}
	db, err := d.open(false)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		newest, err := newestRevision(tx)
		if err != nil {
			return err
		}
		revision := binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint64(nil, newest+by), '_'), 0)
		return errors.Join(tx.Bucket(keyBucket).Put(revision, []byte{}), tx.Bucket(metaBucket).Put(scheduledCompact, revision))
	})
	return errors.Join(err, db.Close())
}

// newestRevision returns the newest revision in a database. As in etcd, that is 1 if it was never written to.
func newestRevision(tx *bolt.Tx) (uint64, error) {
	keys, meta := tx.Bucket(keyBucket), tx.Bucket(metaBucket)
	if keys == nil || meta == nil {
		return 0, errors.New("the database is not one of etcd's")
	}
	// A compaction can have removed the newest revision, if that was a deletion.
	last, _ := keys.Cursor().Last()
	return max(1, leadingNumber(last), leadingNumber(meta.Get(scheduledCompact))), nil
}

// leadingNumber reads an index, or the main part of a revision.
func leadingNumber(b []byte) uint64 {
	if len(b) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(b)
}
