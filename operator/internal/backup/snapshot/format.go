package snapshot

import (
	"bytes"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

const (
	sector = 512
	// databaseMark is bbolt's magic number, which follows the header of its first page.
	databaseMark, databaseMarkAt = "\xed\xda\x0c\xed", 16
)

// wrappers are the signatures of the compression and archive formats in which people keep snapshots.
var wrappers = []struct {
	at         int
	mark, what string
}{
	{0, "\x1f\x8b", "compressed with gzip"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
	{0, "\xfd7zXZ\x00", "compressed with xz"},
	{0, "BZh", "compressed with bzip2"},
	{0, "PK\x03\x04", "a zip archive"},
	{257, "ustar", "a tar archive"},
}

func marked(head []byte, at int, mark string) bool {
	return len(head) >= at && bytes.HasPrefix(head[at:], []byte(mark))
}

func bare(head []byte, size int64) bool {
	return marked(head, databaseMarkAt, databaseMark) && size%sector == 0
}

// checkFormat returns an error that says what a file seems to be, unless its first sector and its size are those of a
// snapshot.
func checkFormat(head []byte, size int64) error {
	for _, w := range wrappers {
		if marked(head, w.at, w.mark) && !marked(head, databaseMarkAt, databaseMark) {
			return protocol.Failuref(protocol.SnapshotDamaged, "it is %s, so unpack it first", w.what)
		}
	}
	switch {
	case bare(head, size):
		return protocol.Failuref(protocol.SnapshotDamaged, "it lacks etcd's hash, so it is cut short, or is a member's bare database, which `kubectl holdfast backup upload` can check and make a snapshot of")
	case size <= Trailer || size%sector != Trailer:
		return protocol.Failuref(protocol.SnapshotDamaged, "its %d bytes do not end in etcd's hash, so it is cut short, or was not saved as a snapshot", size)
	}
	return nil
}
