// Package store keeps snapshots. [Store] is all that the rest of the operator knows of where they go, and [Volume], a
// mounted backup PVC, is its implementation.
package store

import (
	"context"
	"io"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// Store holds snapshots by path, each with its metadata. Snapshots stream in and out, and are never held in memory.
// A failure that a user can mend is a [*protocol.Failure].
type Store interface {
	// Put prepares to store a snapshot at a path. It fails at once if the store cannot be written, and it may wait for
	// other writers. The caller must close the upload.
	Put(ctx context.Context, path string) (Upload, error)
	// Get opens a snapshot for reading, and gives its size. It verifies nothing.
	Get(ctx context.Context, path string) (io.ReadCloser, int64, error)
	// Verify reads all of a snapshot, checks it against its own hash and its metadata, and describes it.
	Verify(ctx context.Context, path string) (protocol.Snapshot, error)
	// List describes every snapshot, and verifies none.
	List(ctx context.Context) ([]protocol.Snapshot, error)
	// Delete removes a snapshot and its metadata. It is no error if there is none.
	Delete(ctx context.Context, path string) error
}

// Upload is one snapshot on its way into a store.
type Upload interface {
	// Write streams the snapshot in. It appears at its path only once it is whole, durable and verified, and it never
	// replaces another.
	Write(from io.Reader, size int64, origin protocol.Origin) (protocol.Snapshot, error)
	// Close discards whatever a failed Write has left.
	Close()
}
