package store

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
	"github.com/holdfast-etcd/holdfast/operator/internal/bytesize"
)

const (
	// slack is the room that is kept free for the metadata file and the directory.
	slack = 16 << 10
	// syncEvery is how many bytes are written between syncs. It limits the dirty pages, which count against a
	// container's memory, and leaves little for the last sync.
	syncEvery = 16 << 20
)

// Put locks the snapshot's directory until the upload is closed.
func (s Volume) Put(ctx context.Context, name string) (Upload, error) {
	w, err := s.lock(ctx, path.Dir(name))
	if err != nil {
		return nil, err
	}
	return upload{w, path.Base(name)}, nil
}

type upload struct {
	*writer
	name string
}

func (u upload) Write(from io.Reader, size int64, origin protocol.Origin) (protocol.Snapshot, error) {
	return u.store(u.name, from, size, origin)
}

// Delete removes a snapshot and its metadata, under the lock of their directory.
func (s Volume) Delete(ctx context.Context, name string) error {
	w, err := s.lock(ctx, path.Dir(name))
	if err != nil {
		return err
	}
	defer w.Close()
	return w.erase(path.Base(name))
}

// Check verifies that a snapshot of the given size could be stored at a path, by writing a file of that size beside it.
func (s Volume) Check(ctx context.Context, name string, size int64) error {
	w, err := s.lock(ctx, path.Dir(name))
	if err != nil {
		return err
	}
	defer w.Close()
	return w.check(size)
}

// writer writes in one directory of a volume, whose lock it holds.
type writer struct {
	Volume
	dir    string
	unlock func()
}

// lock makes the directory if need be, waits for its lock, and removes what an interrupted writer has left.
func (s Volume) lock(ctx context.Context, dir string) (*writer, error) {
	if err := s.root.MkdirAll(dir, 0o770); err != nil {
		return nil, s.explainRefusal(err)
	}
	var unlock func()
	var lockErr error
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		unlock, lockErr = datadir.Dir(filepath.Join(s.root.Name(), dir)).Lock()
		return !errors.Is(lockErr, datadir.ErrLocked), nil
	})
	if err != nil {
		return nil, errors.Join(context.Cause(ctx), lockErr)
	} else if lockErr != nil {
		return nil, s.explainRefusal(lockErr)
	}
	w := &writer{s, dir, unlock}
	return w, w.remove(w.partial())
}

// Close removes an incomplete file, and releases the directory's lock.
func (w *writer) Close() {
	_ = w.remove(w.partial()) // The next writer removes it too.
	w.unlock()
}

func (w *writer) partial() string { return path.Join(w.dir, "partial") }

func (w *writer) remove(name string) error {
	if err := w.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// store streams a snapshot to a name in the directory. It never replaces one.
func (w *writer) store(name string, from io.Reader, size int64, origin protocol.Origin) (protocol.Snapshot, error) {
	s := protocol.Snapshot{Path: path.Join(w.dir, name), Size: size, Origin: origin}
	if _, err := w.root.Lstat(s.Path); !errors.Is(err, fs.ErrNotExist) || s.Path == w.partial() {
		return s, errors.Join(err, errors.New("the name "+s.Path+" is taken"))
	}
	err := w.fill(size, func(to io.Writer) (err error) {
		s.SHA256, err = snapshot.Copy(to, from, size)
		return err
	})
	if err == nil {
		err = w.describe(w.partial(), &s)
	}
	if err != nil {
		return s, err
	}
	// The metadata is written first, so that no snapshot lacks it. Metadata without a snapshot is ignored.
	content, err := json.MarshalIndent(metadata{metadataVersion, s}, "", "  ")
	if err == nil {
		err = w.write(s.Path+metadataSuffix, func(to io.Writer) error {
			_, err := to.Write(append(content, '\n'))
			return err
		})
	}
	if err == nil {
		err = w.root.Rename(w.partial(), s.Path)
	}
	if err != nil {
		return s, w.explain(err, size)
	}
	return s, errors.Join(w.sync(w.dir), w.sync("."))
}

// check verifies that a file of this size fits in the directory, by writing one.
func (w *writer) check(size int64) error {
	return w.fill(size, func(to io.Writer) (err error) {
		block := make([]byte, 256<<10)
		for left := max(size, 1); left > 0 && err == nil; left -= int64(len(block)) {
			_, err = to.Write(block[:min(left, int64(len(block)))])
		}
		return err
	})
}

// erase removes a snapshot of the directory, and its metadata. One that is not there is no error.
func (w *writer) erase(name string) error {
	name = path.Join(w.dir, name)
	if err := w.remove(name); err != nil {
		return err
	}
	return errors.Join(w.remove(name+metadataSuffix), w.sync(w.dir))
}

// fill writes content to the directory's temporary file. It fails without writing if size clearly exceeds the free
// space.
func (w *writer) fill(size int64, content func(io.Writer) error) error {
	room, err := w.room()
	if err == nil && size > room {
		err = syscall.ENOSPC
	}
	if err == nil {
		err = w.write(w.partial(), content)
	}
	return w.explain(err, size)
}

// explain turns an out-of-space error into a failure that gives both the snapshot's size and the room that is left.
func (w *writer) explain(err error, size int64) error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	_ = w.remove(w.partial())
	room, _ := w.room()
	failure := protocol.Failuref(protocol.DoesNotFit, "the snapshot has %s, and the volume has room for %s", bytesize.Format(size), bytesize.Format(room))
	failure.Size = size
	return failure
}

func (w *writer) room() (int64, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(w.root.Name(), &stat); err != nil {
		return 0, err
	}
	room := int64(stat.Bavail * uint64(stat.Bsize))
	if w.capacity > 0 {
		left := w.capacity
		if err := w.walk(func(_ string, info fs.FileInfo) { left -= info.Size() }); err != nil {
			return 0, err
		}
		room = min(room, left)
	}
	return max(0, room-slack), nil
}

func (w *writer) write(name string, content func(io.Writer) error) error {
	f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	to := &syncing{file: f, done: make(chan error, 1)}
	to.done <- nil
	return errors.Join(content(to), <-to.done, f.Sync(), f.Close())
}

func (w *writer) sync(dir string) error {
	f, err := w.root.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// syncing is a writer that syncs its file in the background while the next bytes are written. done holds the result of
// the last sync.
type syncing struct {
	file     *os.File
	unsynced int
	done     chan error
}

func (s *syncing) Write(p []byte) (int, error) {
	if s.unsynced += len(p); s.unsynced >= syncEvery {
		if err := <-s.done; err != nil {
			s.done <- nil
			return 0, err
		}
		s.unsynced = 0
		go func() { s.done <- s.file.Sync() }()
	}
	return s.file.Write(p)
}
