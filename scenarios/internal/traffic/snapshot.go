package traffic

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// rowLength is the length of a row's key in etcd's database. That of a deletion is longer.
const rowLength = 17

func entryOf(kv *mvccpb.KeyValue) Entry {
	return Entry{Value: string(kv.Value), CreateRevision: kv.CreateRevision, ModRevision: kv.ModRevision, Version: kv.Version, Lease: kv.Lease}
}

// ReadRevision reads every key as it was at a revision. It leaves out the times to live, since etcd keeps no past ones.
func ReadRevision(ctx context.Context, etcd Member, revision int64) (Contents, error) {
	all, err := etcd.Range(ctx, &pb.RangeRequest{Key: everyKey, RangeEnd: everyKey, Revision: revision})
	c := Contents{revision, map[string]Entry{}}
	for _, kv := range all.GetKvs() {
		c.Keys[string(kv.Key)] = entryOf(kv)
	}
	return c, err
}

// ReadSnapshot returns what [ReadRevision] would give for the last revision in a file of `etcdctl snapshot save`. It
// shares no code with the operator.
func ReadSnapshot(file string) (Contents, error) {
	c := Contents{1, map[string]Entry{}}
	content, err := os.ReadFile(file)
	if err != nil {
		return c, err
	}
	if hash := sha256.Sum256(content[:max(0, len(content)-sha256.Size)]); !bytes.HasSuffix(content, hash[:]) {
		return c, errors.New("it does not end with its SHA-256")
	}
	db, err := bolt.Open(file, 0o600, &bolt.Options{ReadOnly: true})
	if err != nil {
		return c, err
	}
	defer db.Close()
	err = db.View(func(tx *bolt.Tx) error {
		rows, meta := tx.Bucket([]byte("key")), tx.Bucket([]byte("meta"))
		if rows == nil || meta == nil {
			return errors.New("it is not a database of etcd")
		}
		if compacted := meta.Get([]byte("finishedCompactRev")); len(compacted) == rowLength {
			c.Revision = int64(binary.BigEndian.Uint64(compacted))
		}
		return rows.ForEach(func(row, value []byte) error {
			var kv mvccpb.KeyValue
			err := proto.Unmarshal(value, &kv)
			if c.Revision = max(c.Revision, int64(binary.BigEndian.Uint64(row))); len(row) == rowLength && len(kv.Key) > 0 {
				c.Keys[string(kv.Key)] = entryOf(&kv)
			} else {
				delete(c.Keys, string(kv.Key))
			}
			return err
		})
	})
	return c, err
}
