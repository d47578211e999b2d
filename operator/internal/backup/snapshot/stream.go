// Package snapshot checks and copies etcd snapshots, in the format that `etcdctl snapshot save` writes: the database,
// followed by its SHA-256.
package snapshot

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// Trailer is the length of the hash that etcd puts after the database.
const Trailer = sha256.Size

// Copy copies a snapshot of a known size, checks it against its trailing hash, and returns the SHA-256 of all of it.
// Both hashes come from one pass, since the hash of the whole file continues from the hash of the database.
func Copy(to io.Writer, from io.Reader, size int64) (string, error) {
	buffered := bufio.NewReaderSize(from, sector)
	head, err := buffered.Peek(int(min(max(size, 0), sector)))
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return "", err
	}
	if err := checkFormat(head, size); err != nil {
		return "", err
	}
	hash, trailer := sha256.New(), make([]byte, Trailer)
	copied, err := io.CopyBuffer(io.MultiWriter(to, hash), io.LimitReader(buffered, size-Trailer), make([]byte, 256<<10))
	if err == nil {
		_, err = io.ReadFull(buffered, trailer)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "", protocol.Failuref(protocol.Interrupted, "the stream ended after %d of %d bytes", copied, size)
	case err != nil:
		return "", err
	case !bytes.Equal(hash.Sum(nil), trailer):
		return "", protocol.Failuref(protocol.SnapshotDamaged, "its content does not match the hash that etcd put at its end, so it was altered")
	}
	_, err = io.MultiWriter(to, hash).Write(trailer)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// CopyKnown is Copy for a snapshot whose SHA-256 is known beforehand.
func CopyKnown(to io.Writer, from io.Reader, size int64, want string) error {
	sum, err := Copy(to, from, size)
	if err == nil && sum != want {
		return protocol.Failuref(protocol.SnapshotDamaged, "its SHA-256 is %s, and should be %s", sum, want)
	}
	return err
}
