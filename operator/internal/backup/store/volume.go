package store

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/snapshot"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

const (
	metadataVersion = 1
	metadataSuffix  = ".json"
	// largestMetadata limits the size of a metadata file that is read. It is far above the few hundred bytes that are
	// written.
	largestMetadata = 64 << 10
)

type metadata struct {
	Version int `json:"version"`
	protocol.Snapshot
}

// Volume is a [Store] on a mounted backup claim. No path and no symbolic link leads out of it. Its layout is:
//
//	CLUSTER/NAME-ID.db       a snapshot, byte for byte as `etcdctl snapshot save` writes it
//	CLUSTER/NAME-ID.db.json  what it holds and where it came from
//	CLUSTER/lock             locked by whoever writes in the directory
//	CLUSTER/partial          the file that is being written
type Volume struct {
	root *os.Root
	// capacity, unless it is zero, bounds what the volume may hold, even where its file system would take more.
	capacity int64
}

// OpenVolume opens the volume that is mounted at dir, for as long as the process lives.
func OpenVolume(dir string, capacity int64) (Volume, error) {
	root, err := os.OpenRoot(dir)
	return Volume{root, capacity}, err
}

// Get opens a snapshot, and gives its size.
func (s Volume) Get(_ context.Context, path string) (io.ReadCloser, int64, error) {
	info, err := s.root.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, protocol.Failuref(protocol.SnapshotMissing, "the volume has no such file")
	case err != nil:
		return nil, 0, protocol.Failuref(protocol.SnapshotMissing, "%v", err)
	case !info.Mode().IsRegular():
		return nil, 0, protocol.Failuref(protocol.SnapshotMissing, "it is not a file")
	}
	f, err := s.root.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, 0, protocol.Failuref(protocol.SnapshotMissing, "user %d may not read it, so make it readable, or run as its owner through podTemplate.spec.securityContext", os.Getuid())
	}
	return f, info.Size(), err
}

// Verify reads all of a snapshot, and checks it against its own trailing hash and against its metadata, if it has any.
func (s Volume) Verify(ctx context.Context, path string) (protocol.Snapshot, error) {
	f, size, err := s.Get(ctx, path)
	if err != nil {
		return protocol.Snapshot{}, err
	}
	defer f.Close()
	stored, err := s.metadata(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return protocol.Snapshot{}, protocol.Failuref(protocol.SnapshotDamaged, "%v; remove that file to use the snapshot alone", err)
	}
	found := protocol.Snapshot{Path: path, Size: size, SHA256: stored.SHA256, Origin: stored.Origin}
	if stored.SHA256 == "" {
		found.SHA256, err = snapshot.Copy(io.Discard, f, size)
	} else {
		err = snapshot.CopyKnown(io.Discard, f, size, stored.SHA256)
	}
	if err != nil {
		return found, err
	}
	return found, s.describe(path, &found)
}

func (s Volume) describe(path string, into *protocol.Snapshot) (err error) {
	into.Revision, into.DataVersion, err = etcdfiles.ReadSnapshot(func() (*os.File, error) { return s.root.Open(path) })
	if errors.Is(err, etcdfiles.ErrDamaged) {
		return protocol.Failuref(protocol.SnapshotDamaged, "%v", err)
	}
	return err
}

func (s Volume) metadata(path string) (protocol.Snapshot, error) {
	name := path + metadataSuffix
	if info, err := s.root.Stat(name); err != nil {
		return protocol.Snapshot{}, err
	} else if !info.Mode().IsRegular() || info.Size() > largestMetadata {
		return protocol.Snapshot{}, errors.New(name + " is not a metadata file")
	}
	content, err := s.root.ReadFile(name)
	if err != nil {
		return protocol.Snapshot{}, err
	}
	var m metadata
	err = json.Unmarshal(content, &m)
	if m.Version > metadataVersion {
		return protocol.Snapshot{}, errors.New(name + " has a later format than this agent reads")
	}
	if err != nil || m.Version < 1 || m.SHA256 == "" {
		return protocol.Snapshot{}, errors.New(name + " is garbled")
	}
	return m.Snapshot, nil
}

// List describes every file that has metadata or ends in .db, and verifies none. A file without metadata gets no hash.
func (s Volume) List(context.Context) ([]protocol.Snapshot, error) {
	var all []protocol.Snapshot
	err := s.walk(func(path string, info fs.FileInfo) {
		stored, err := s.metadata(path)
		if err != nil {
			stored.Time = info.ModTime().UTC()
		}
		if stored.Path, stored.Size = path, info.Size(); err == nil || strings.HasSuffix(path, ".db") {
			all = append(all, stored)
		}
	})
	return all, err
}

// walk visits the regular files, and passes over what it may not read, such as lost+found.
func (s Volume) walk(visit func(path string, info fs.FileInfo)) error {
	return fs.WalkDir(s.root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil && path == "." {
			return err
		}
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				visit(path, info)
			}
		}
		return nil
	})
}
