package snapshot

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

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

const (
	// slack is kept free for the metadata file and the directory.
	slack = 16 << 10
	// syncEvery bounds the dirty pages, which count against a container's memory, and leaves little for the last sync.
	syncEvery = 16 << 20
)

// Writer has the lock of one directory of a shelf.
type Writer struct {
	Shelf
	dir    string
	unlock func()
}

// Lock makes the directory if need be, waits for its lock, and removes what an interrupted writer has left.
func (s Shelf) Lock(ctx context.Context, dir string) (*Writer, error) {
	if err := s.root.MkdirAll(dir, 0o770); err != nil {
		return nil, s.explainRefusal(err)
	}
	for {
		unlock, err := datadir.Dir(filepath.Join(s.root.Name(), dir)).Lock()
		if err == nil {
			w := &Writer{s, dir, unlock}
			return w, w.remove(w.partial())
		}
		if !errors.Is(err, datadir.ErrLocked) {
			return nil, s.explainRefusal(err)
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Close removes a file that did not become whole, and gives up the lock.
func (w *Writer) Close() {
	_ = w.remove(w.partial()) // The next writer removes it too.
	w.unlock()
}

func (w *Writer) partial() string { return path.Join(w.dir, "partial") }

func (w *Writer) remove(name string) error {
	if err := w.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Store streams a snapshot to a name in the directory. It never replaces one.
func (w *Writer) Store(name string, from io.Reader, size int64, origin protocol.Origin) (protocol.Snapshot, error) {
	s := protocol.Snapshot{Path: path.Join(w.dir, name), Size: size, Origin: origin}
	if _, err := w.root.Lstat(s.Path); !errors.Is(err, fs.ErrNotExist) || s.Path == w.partial() {
		return s, errors.Join(err, errors.New("the name "+s.Path+" is taken"))
	}
	err := w.fill(size, func(to io.Writer) (err error) {
		s.SHA256, err = Copy(to, from, size)
		return err
	})
	if err == nil {
		err = w.describe(w.partial(), &s)
	}
	if err != nil {
		return s, err
	}
	// The metadata goes first, so that no snapshot lacks it. Alone, it counts for nothing.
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

// Check shows that the directory takes a file of this size, by writing one.
func (w *Writer) Check(size int64) error {
	return w.fill(size, func(to io.Writer) (err error) {
		block := make([]byte, 256<<10)
		for left := max(size, 1); left > 0 && err == nil; left -= int64(len(block)) {
			_, err = to.Write(block[:min(left, int64(len(block)))])
		}
		return err
	})
}

// Erase removes a snapshot of the directory, and its metadata. One that is not there is no error.
func (w *Writer) Erase(name string) error {
	name = path.Join(w.dir, name)
	if err := w.remove(name); err != nil {
		return err
	}
	return errors.Join(w.remove(name+metadataSuffix), w.sync(w.dir))
}

// fill writes the partial file, unless it is plain beforehand that it will not fit.
func (w *Writer) fill(size int64, content func(io.Writer) error) error {
	room, err := w.room()
	if err == nil && size > room {
		err = syscall.ENOSPC
	}
	if err == nil {
		err = w.write(w.partial(), content)
	}
	return w.explain(err, size)
}

// explain gives both sizes for a lack of room.
func (w *Writer) explain(err error, size int64) error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	_ = w.remove(w.partial())
	room, _ := w.room()
	failure := protocol.Failuref(protocol.DoesNotFit, "the snapshot has %s, and the volume has room for %s", Bytes(size), Bytes(room))
	failure.Size = size
	return failure
}

func (w *Writer) room() (int64, error) {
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

func (w *Writer) write(name string, content func(io.Writer) error) error {
	f, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	to := &syncing{file: f, done: make(chan error, 1)}
	to.done <- nil
	return errors.Join(content(to), <-to.done, f.Sync(), f.Close())
}

func (w *Writer) sync(dir string) error {
	f, err := w.root.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// syncing has one sync under way while the next bytes are written. done holds the outcome of the last.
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
