package store

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// explainRefusal turns a permission error into [protocol.Vacant] if the volume is new and empty. That distinguishes it
// from a volume that holds someone else's files.
func (s Volume) explainRefusal(err error) error {
	if errors.Is(err, fs.ErrPermission) && s.vacant() {
		return protocol.Failuref(protocol.Vacant, "%v", err)
	}
	return err
}

// vacant says whether the volume holds nothing but lost+found and the empty directories that the kubelet makes for
// pods.
func (s Volume) vacant() bool {
	root, err := s.root.Stat(".")
	if err != nil {
		return false
	}
	entries, err := fs.ReadDir(s.root.FS(), ".")
	for _, entry := range entries {
		if entry.Name() == "lost+found" {
			continue
		}
		info, err := entry.Info()
		if err != nil || !info.IsDir() || owner(info) != owner(root) {
			return false
		}
		if inside, err := fs.ReadDir(s.root.FS(), entry.Name()); err != nil || len(inside) > 0 {
			return false
		}
	}
	return err == nil
}

func owner(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }
