// Package image assembles container images with no Docker daemon. The same files always give the same image.
package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// File is a file in an image. Exactly one of its fields is set. A regular file is readable and executable by all.
type File struct {
	// From is the path of a file on the host whose content is copied.
	From    string
	Content []byte
	// Link is the target of a symbolic link.
	Link string
}

// Spec describes an image for Linux.
type Spec struct {
	Arch string
	// Base, if set, is a tar file of the host that becomes the first layer.
	Base string
	// Files maps absolute paths in the image to files. Their folders, and a /tmp, are added.
	Files  map[string]File
	Config v1.Config
	// Uncompressed saves time on an image that never leaves this machine.
	Uncompressed bool
}

// Build assembles the image.
func (s Spec) Build() (v1.Image, error) {
	level := tarball.WithCompressionLevel(gzip.DefaultCompression)
	if s.Uncompressed {
		level = tarball.WithCompressionLevel(gzip.NoCompression)
	}
	var layers []v1.Layer
	if s.Base != "" {
		base, err := tarball.LayerFromFile(s.Base, level)
		if err != nil {
			return nil, err
		}
		layers = append(layers, base)
	}
	var archive bytes.Buffer
	if err := s.writeFiles(tar.NewWriter(&archive)); err != nil {
		return nil, err
	}
	files, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }, level, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	s.Config.Env = append([]string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, s.Config.Env...)
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: s.Arch, Config: s.Config, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(img, append(layers, files)...)
}

func (s Spec) writeFiles(w *tar.Writer) (err error) {
	headers := map[string]*tar.Header{"/tmp": {Typeflag: tar.TypeDir, Mode: 0o1777}}
	for name, file := range s.Files {
		if !path.IsAbs(name) {
			return fmt.Errorf("%q is not an absolute path in the image", name)
		}
		headers[name] = &tar.Header{Typeflag: tar.TypeReg, Mode: 0o755}
		if file.Link != "" {
			headers[name] = &tar.Header{Typeflag: tar.TypeSymlink, Mode: 0o777, Linkname: file.Link}
		}
		for dir := path.Dir(name); dir != "/" && headers[dir] == nil; dir = path.Dir(dir) {
			headers[dir] = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header, file := headers[name], s.Files[name]
		if file.From != "" {
			if file.Content, err = os.ReadFile(file.From); err != nil {
				return err
			}
		}
		header.Name, header.Size = strings.TrimPrefix(name, "/"), int64(len(file.Content))
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := w.Write(file.Content); err != nil {
			return err
		}
	}
	return w.Close()
}
