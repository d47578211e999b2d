package pagecache

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	sectorBytes = 512
	blockBytes  = 64 << 10
)

var blocks = sync.Pool{New: func() any { return new([2][blockBytes]byte) }}

// recordContent makes a file's record equal to what the file holds.
func (v *volume) recordContent(n *inode) error {
	return v.withContent(n, func(file *os.File, size int64) error { return update(n.content, file, size) })
}

// withContent calls f with a file as it is on the host, once n.content exists.
func (v *volume) withContent(n *inode, f func(file *os.File, size int64) error) (err error) {
	if n.content == nil {
		if n.content, err = os.CreateTemp(v.scratch, "synced-"); err != nil {
			return err
		}
		if err := os.Remove(n.content.Name()); err != nil {
			return err
		}
	}
	file, err := os.Open(n.hostPath())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return f(file, info.Size())
}

// update makes to a copy of the first size bytes of from, and writes only the blocks that differ.
func update(to, from *os.File, size int64) error {
	if err := to.Truncate(size); err != nil {
		return err
	}
	return eachChange(from, to, size, func(offset int64, now, _ []byte) error {
		_, err := to.WriteAt(now, offset)
		return err
	})
}

// eachChange calls f for each block in which two files differ, up to size. A file counts as zeros beyond its end. Holes
// are not read, since logs are often allocated far ahead of their content.
func eachChange(now, before *os.File, size int64, f func(offset int64, now, before []byte) error) error {
	buffers := blocks.Get().(*[2][blockBytes]byte)
	defer blocks.Put(buffers)
	files := [2]*os.File{now, before}
	for _, file := range files {
		// Reading ahead into a hole would make it count as data.
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM)
	}
	for offset := int64(0); ; offset += blockBytes {
		if offset = min(nextData(now, offset), nextData(before, offset)); offset >= size {
			return nil
		}
		length := min(blockBytes, size-offset)
		for i, file := range files {
			n, err := file.ReadAt(buffers[i][:length], offset)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			clear(buffers[i][n:length])
		}
		if a, b := buffers[0][:length], buffers[1][:length]; !bytes.Equal(a, b) {
			if err := f(offset, a, b); err != nil {
				return err
			}
		}
	}
}

func nextData(file *os.File, offset int64) int64 {
	next, err := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return math.MaxInt64
	} else if err != nil {
		return offset
	}
	return next
}

// changedSectors returns the offset of each sector of a file that differs from its record, in order.
func (v *volume) changedSectors(n *inode) (offsets []int64, err error) {
	err = v.withContent(n, func(file *os.File, size int64) error {
		return eachChange(file, n.content, size, func(offset int64, now, before []byte) error {
			for at := 0; at < len(now); at += sectorBytes {
				if end := min(at+sectorBytes, len(now)); !bytes.Equal(now[at:end], before[at:end]) {
					offsets = append(offsets, offset+int64(at))
				}
			}
			return nil
		})
	})
	return offsets, err
}

// tear records the first few of a file's changed sectors, as if the disk had been writing them. It never records all.
func (v *volume) tear(n *inode, sectors []int64) error {
	return v.withContent(n, func(file *os.File, _ int64) error {
		for _, offset := range sectors[:rand.N(len(sectors))] {
			if _, err := io.Copy(io.NewOffsetWriter(n.content, offset), io.NewSectionReader(file, offset, sectorBytes)); err != nil {
				return err
			}
		}
		return nil
	})
}
