package files

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func TestASummaryGivesNoVersionThatEtcdHadYetToDecide(t *testing.T) {
	for _, c := range []struct{ cluster, storage, want string }{{"3.6.0", "", "3.6.0"}, {undecidedVersion, "", ""}, {undecidedVersion, "3.7.0", "3.7.0"}} {
		d := Dir(t.TempDir())
		if err := os.MkdirAll(filepath.Dir(d.Database()), 0o700); err != nil {
			t.Fatal(err)
		}
		db, err := bolt.Open(d.Database(), 0o600, nil)
		if err != nil {
			t.Fatal(err)
		}
		err = db.Update(func(tx *bolt.Tx) (err error) {
			for _, name := range [][]byte{metaBucket, clusterBucket, membersBucket, keyBucket} {
				if _, err := tx.CreateBucket(name); err != nil {
					return err
				}
			}
			meta := tx.Bucket(metaBucket)
			return errors.Join(meta.Put(appliedTerm, make([]byte, 8)), meta.Put(storageVersion, []byte(c.storage)), tx.Bucket(clusterBucket).Put(clusterVersion, []byte(c.cluster)))
		})
		if err := errors.Join(err, db.Close()); err != nil {
			t.Fatal(err)
		}
		if s, err := d.Summarize(); err != nil || s.Version != c.want {
			t.Errorf("%+v gives %q, %v", c, s.Version, err)
		}
	}
}
