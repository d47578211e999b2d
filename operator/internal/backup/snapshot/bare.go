package snapshot

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"

	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// Bare is a database file that was copied from a member. Unlike a snapshot it has no trailing hash, and it lacks the
// writes that were only in the WAL.
type Bare struct {
	Revision int64
	// Size is the size of the snapshot that is made from the file.
	Size int64
	file *os.File
	hash []byte
}

// IsBare reports whether a file starts like a bbolt database and has a size that leaves no room for a snapshot's
// trailing hash.
func IsBare(f *os.File, size int64) bool {
	head := make([]byte, sector)
	n, _ := f.ReadAt(head, 0)
	return bare(head[:n], size)
}

// CheckBare checks a member's database file, and computes the hash that makes it a snapshot. It reads every key, since
// the file has no hash to check against.
func CheckBare(f *os.File) (Bare, error) {
	revision, size, err := etcdfiles.CheckDatabase(f.Name())
	if err != nil {
		return Bare{}, err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, io.NewSectionReader(f, 0, size))
	return Bare{Revision: revision, Size: size + Trailer, file: f, hash: hash.Sum(nil)}, err
}

// Snapshot returns the database followed by its hash, as etcd would have sent it.
func (b Bare) Snapshot() io.Reader {
	return io.MultiReader(io.NewSectionReader(b.file, 0, b.Size-Trailer), bytes.NewReader(b.hash))
}
