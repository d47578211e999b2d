package datadir

import (
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// Usage measures the used and free space of the directory. A size other than zero limits the total, even if the file
// system has more room.
func (d Dir) Usage(size int64) (protocol.Usage, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(string(d), &stat); err != nil {
		return protocol.Usage{}, &fs.PathError{Op: "statfs", Path: string(d), Err: err}
	}
	u := protocol.Usage{Version: protocol.Version, Used: occupied(string(d)), SetAside: occupied(d.aside()), Free: int64(stat.Bavail * uint64(stat.Bsize))}
	if size > 0 {
		u.Free = min(u.Free, max(size-u.Used, 0))
	}
	return u, nil
}

// occupied returns the bytes that the files below a directory take on disk, not counting holes. It skips what it may
// not read, such as lost+found, and files that are deleted meanwhile.
func occupied(dir string) (bytes int64) {
	const block = 512
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*block)
		}
		return nil
	})
	return bytes
}
