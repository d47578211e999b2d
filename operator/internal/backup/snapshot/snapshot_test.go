package snapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample is a database at revision 7, with the trailer of a snapshot.
func sample(t *testing.T) []byte { return sampleOf(t, "3.6.0", true) }

// sampleOf has the given cluster version, and the term that etcd has stored since 3.5 or none.
func sampleOf(t *testing.T, clusterVersion string, term bool) []byte {
	db, err := bolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, nil)
	must(t, err)
	defer db.Close()
	must(t, db.Update(func(tx *bolt.Tx) error {
		meta, metaErr := tx.CreateBucket([]byte("meta"))
		cluster, clusterErr := tx.CreateBucket([]byte("cluster"))
		keys, err := tx.CreateBucket([]byte("key"))
		must(t, errors.Join(metaErr, clusterErr, err))
		if term {
			must(t, meta.Put([]byte("term"), binary.BigEndian.AppendUint64(nil, 2)))
		}
		return errors.Join(cluster.Put([]byte("clusterVersion"), []byte(clusterVersion)), keys.Put(binary.BigEndian.AppendUint64(nil, 7), nil))
	}))
	var content bytes.Buffer
	must(t, db.View(func(tx *bolt.Tx) error {
		_, err := tx.WriteTo(&content)
		return err
	}))
	sum := sha256.Sum256(content.Bytes())
	return append(content.Bytes(), sum[:]...)
}

func writer(t *testing.T, capacity int64) (w *Writer, dir string) {
	dir = t.TempDir()
	shelf, err := Open(dir, capacity)
	must(t, err)
	w, err = shelf.Lock(t.Context(), "demo")
	must(t, err)
	return w, filepath.Join(dir, "demo")
}

func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the files %v, want %v", got, want)
	}
}

func causeOf(err error) protocol.Cause {
	if failure, ok := errors.AsType[*protocol.Failure](err); ok {
		return failure.Cause
	}
	return protocol.Cause(fmt.Sprint(err))
}

func TestAStoredSnapshotIsUnchangedAndDescribed(t *testing.T) {
	content := sample(t)
	w, dir := writer(t, 0)
	stored, err := w.Store("a.db", bytes.NewReader(content), int64(len(content)), protocol.Origin{Cluster: "ns/demo"})
	must(t, err)
	if _, err := w.Store("a.db", bytes.NewReader(content), int64(len(content)), protocol.Origin{}); err == nil {
		t.Error("it was replaced")
	}
	w.Close()
	expectFiles(t, dir, "a.db", "a.db.json", "lock")
	file, err := os.ReadFile(filepath.Join(dir, "a.db"))
	must(t, err)
	found, err := w.Verify("demo/a.db")
	must(t, err)
	if !bytes.Equal(file, content) || found != stored || found.Revision != 7 || found.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
		t.Errorf("stored %+v, found %+v", stored, found)
	}
}

func TestTheVersionOfTheDataIsGivenOnlyWhereEtcdHadDecidedIt(t *testing.T) {
	for _, c := range []struct {
		recorded string
		term     bool
		want     string
	}{
		{"3.7.0", true, "3.7.0"},
		{"3.0.0", true, ""},
		{"3.0.0", false, "3.0.0"},
		{"3.4.0", false, "3.4.0"},
	} {
		content := sampleOf(t, c.recorded, c.term)
		w, _ := writer(t, 0)
		stored, err := w.Store("a.db", bytes.NewReader(content), int64(len(content)), protocol.Origin{})
		w.Close()
		if err != nil || stored.DataVersion != c.want {
			t.Errorf("%+v gives %q, %v", c, stored.DataVersion, err)
		}
	}
}

func TestNothingIsLeftOfASnapshotThatIsNotWhole(t *testing.T) {
	content := sample(t)
	size := int64(len(content))
	altered := slices.Clone(content)
	altered[size/2] ^= 1
	noise := bytes.Repeat([]byte("x"), 8192)
	sum := sha256.Sum256(noise)
	for name, c := range map[string]struct {
		content        []byte
		size, capacity int64
		want           protocol.Cause
	}{
		"the stream breaks":        {content[:size/2], size, 0, protocol.Interrupted},
		"the trailer is cut":       {content[:size-1], size, 0, protocol.Interrupted},
		"a bit has flipped":        {altered, size, 0, protocol.SnapshotDamaged},
		"a member's file":          {content[:size-Trailer], size - Trailer, 0, protocol.SnapshotDamaged},
		"a sound hash of nonsense": {append(noise, sum[:]...), 8192 + Trailer, 0, protocol.SnapshotDamaged},
		"no room":                  {content, size, size, protocol.DoesNotFit},
	} {
		t.Run(name, func(t *testing.T) {
			w, dir := writer(t, c.capacity)
			if _, err := w.Store("a.db", bytes.NewReader(c.content), c.size, protocol.Origin{}); causeOf(err) != c.want {
				t.Errorf("got %v, want %s", err, c.want)
			}
			w.Close()
			expectFiles(t, dir, "lock")
		})
	}
}

func TestMetadataOfEachVersion(t *testing.T) {
	content := sample(t)
	first := fmt.Sprintf(`{"version": 1, "path": "demo/a.db", "size": %d, "sha256": "%x", "revision": 7, "dataVersion": "3.6.0",
		"cluster": "ns/demo", "clusterID": "c1", "etcdVersion": "3.6.1", "time": "2026-01-02T03:04:05Z"}`, len(content), sha256.Sum256(content))
	for metadata, want := range map[string]string{
		first:                                   "",
		strings.ReplaceAll(first, "\n", "\r\n"): "",
		strings.Replace(first, `"version": 1`, `"version": 2`, 1): "later format",
		strings.Replace(first, `"sha256": "`, `"sha256": "0`, 1):  "should be",
		first[:40]: "garbled",
	} {
		w, dir := writer(t, 0)
		w.Close()
		must(t, errors.Join(os.WriteFile(filepath.Join(dir, "a.db"), content, 0o600), os.WriteFile(filepath.Join(dir, "a.db.json"), []byte(metadata), 0o600)))
		found, err := w.Verify("demo/a.db")
		if want == "" && (err != nil || found.ClusterID != "c1" || found.EtcdVersion != "3.6.1" || found.Time.Year() != 2026) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %+v, %v", metadata, found, err)
		}
	}
}
