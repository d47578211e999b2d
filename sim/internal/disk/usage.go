package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Usage returns the bytes that the files under dir occupy. A hole in a sparse
// file is free, as it is on a real disk, and so is a file that goes meanwhile.
func Usage(dir string) (used int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			// The size caps what a file system allocates ahead of a growing file.
			used += min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512)
		}
		return nil
	})
	return used
}

// Ballast is space that is taken on volumes without being stored. The zero value is ready for use.
type Ballast struct {
	mu    sync.Mutex
	bytes map[string]int64
}

// Add takes space on a volume, or gives it back if bytes is negative.
func (b *Ballast) Add(volume string, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes == nil {
		b.bytes = map[string]int64{}
	}
	b.bytes[volume] += bytes
}

// On returns the space that is taken on a volume.
func (b *Ballast) On(volume string) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes[volume]
}

// RemoveAll removes dir even if a program left folders in it that their owner may not enter or change.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // The second removal reports what this could not cure.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
