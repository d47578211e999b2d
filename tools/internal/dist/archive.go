package dist

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"time"
)

type entry struct {
	name       string
	executable bool
	content    []byte
}

// archive lists the files of a tar.gz. It records no owner and a fixed time, so the same files give the same bytes.
type archive []entry

func (a *archive) add(name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(source)
	*a = append(*a, entry{name, info.Mode()&0o100 != 0, content})
	return err
}

func (a archive) write(file string) error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	w := tar.NewWriter(zip)
	for _, e := range a {
		// Use a fixed time other than zero, since tar warns about a zero timestamp.
		header := &tar.Header{Name: e.name, Mode: 0o644, Size: int64(len(e.content)), ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if e.executable {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := w.Write(e.content); err != nil {
			return err
		}
	}
	if err := errors.Join(w.Close(), zip.Close()); err != nil {
		return err
	}
	return os.WriteFile(file, packed.Bytes(), 0o644)
}
