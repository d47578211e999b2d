package etcdfiles

import (
	"encoding/binary"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ReadSnapshot gives the newest revision in a snapshot, and the version of the cluster that it came from. It touches
// only a few pages. open gives the file, which is closed afterwards.
func ReadSnapshot(open func() (*os.File, error)) (revision int64, version string, err error) {
	err = judge("the snapshot", func() error {
		db, err := bolt.Open("snapshot", 0, &bolt.Options{
			ReadOnly: true, Timeout: lockTimeout, OpenFile: func(string, int, os.FileMode) (*os.File, error) { return open() },
		})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error {
			newest, err := newestRevision(tx)
			if cluster := tx.Bucket(clusterBucket); cluster != nil {
				version = string(cluster.Get(clusterVersion))
			}
			revision = int64(newest)
			return err
		})
	})
	return revision, version, err
}

// Disown makes the database, which came from a snapshot, fit for a cluster that is yet to be founded: it forgets the
// old members, their alarms and its place in their log.
func (d Dir) Disown() error {
	db, err := d.open(false)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		if _, err := newestRevision(tx); err != nil {
			return err
		}
		for _, name := range []string{"members", "members_removed", "alarm"} {
			if err := tx.DeleteBucket([]byte(name)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
				return err
			}
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		// etcd takes a term of zero for a database from before 3.5.
		meta := tx.Bucket(metaBucket)
		return errors.Join(meta.Put(appliedIndex, make([]byte, 8)), meta.Put(appliedTerm, binary.BigEndian.AppendUint64(nil, 1)))
	})
	return errors.Join(err, db.Close())
}
