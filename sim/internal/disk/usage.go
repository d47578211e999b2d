package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// usage returns the bytes that the files under dir occupy. A hole in a sparse file does not count, as on a real disk,
// and neither does a file that is deleted during the scan.
func usage(dir string) (used int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			// Count at most the file's size, since a file system may allocate blocks ahead of a growing file.
			used += min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512)
		}
		return nil
	})
	return used
}

// Reservations is space that counts as used on volumes though no file takes it up, so that a test can fill a volume.
// The zero value is ready for use.
type Reservations struct {
	mu    sync.Mutex
	bytes map[string]int64
}

// Reserve counts the given bytes as used on a volume, or frees them if bytes is negative.
func (r *Reservations) Reserve(volume string, bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes == nil {
		r.bytes = map[string]int64{}
	}
	r.bytes[volume] += bytes
}

// reserved returns how many bytes Reserve has counted as used on a volume.
func (r *Reservations) reserved(volume string) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes[volume]
}

// RemoveAll removes dir even if a program left folders in it that their owner may not enter or change.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // If this fails, the second removal reports the error.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
