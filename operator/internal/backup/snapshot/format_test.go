package snapshot

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

func TestAFileThatIsNoSnapshotIsCalledWhatItIs(t *testing.T) {
	whole := sample(t)
	padded := func(head string, size int) []byte { return append([]byte(head), make([]byte, size-len(head))...) }
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{padded("\x1f\x8b\x08", 100), "gzip"},
		{padded("\x1f\x8b\x08", 512+Trailer), "gzip"},
		{padded("PK\x03\x04", 100), "zip"},
		{padded("\x28\xb5\x2f\xfd", 100), "zstd"},
		{padded(strings.Repeat("x", 257)+"ustar", 1024), "tar"},
		{whole[:len(whole)-Trailer], "bare database"},
		{whole[:len(whole)-100], "cut short"},
		{nil, "cut short"},
	} {
		if _, err := Copy(io.Discard, bytes.NewReader(c.content), int64(len(c.content))); causeOf(err) != protocol.SnapshotDamaged || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q in it", err, c.want)
		}
	}
}

func TestTheVersionOfAnUploadIsThatOfItsStorageIfThatIsLater(t *testing.T) {
	for _, c := range []struct{ cluster, storage, want string }{
		{"3.0.0", "3.7.0", "3.7.0"},
		{"3.6.0", "3.7.0", "3.7.0"},
		{"3.7.0", "3.6.0", "3.7.0"},
		{"3.9.0", "3.10.0", "3.10.0"},
	} {
		file := filepath.Join(t.TempDir(), "db")
		must(t, os.WriteFile(file, sampleOf(t, c.cluster, true), 0o600))
		db, err := bolt.Open(file, 0o600, nil)
		must(t, err)
		var content bytes.Buffer
		must(t, db.Update(func(tx *bolt.Tx) error {
			return tx.Bucket([]byte("meta")).Put([]byte("storageVersion"), []byte(c.storage))
		}))
		must(t, db.View(func(tx *bolt.Tx) error {
			_, err := tx.WriteTo(&content)
			return err
		}))
		must(t, db.Close())
		sum := sha256.Sum256(content.Bytes())
		content.Write(sum[:])
		w, _ := writer(t, 0)
		stored, err := w.Store("a.db", &content, int64(content.Len()), protocol.Origin{})
		if w.Close(); err != nil || stored.DataVersion != c.want {
			t.Errorf("%+v gives %q, %v", c, stored.DataVersion, err)
		}
	}
}
