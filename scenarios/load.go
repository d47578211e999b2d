package scenarios

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdfast-etcd/holdfast/features"
)

// maxFile is the size limit of a feature file, about a hundred times that of the largest built-in one.
const maxFile = 1 << 20

// Source is the text of one feature file.
type Source struct {
	Name    string
	Content []byte

	builtIn bool
}

// BuiltIn returns the features that ship with Holdfast.
func BuiltIn() ([]Source, error) {
	names, err := fs.Glob(features.Files(), "*.feature")
	var sources []Source
	for _, name := range names {
		content, readErr := fs.ReadFile(features.Files(), name)
		sources, err = append(sources, Source{Name: "features/" + name, Content: content, builtIn: true}), errors.Join(err, readErr)
	}
	return sources, err
}

// Read reads files, and the .feature files below folders. A file that is reached twice is read once.
func Read(paths ...string) ([]Source, error) {
	var sources []Source
	seen := map[string]bool{}
	for _, path := range paths {
		names, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			absolute, err := filepath.Abs(name)
			if err != nil || seen[absolute] {
				continue
			}
			seen[absolute] = true
			content, err := readText(name)
			if err != nil {
				return nil, err
			}
			sources = append(sources, Source{Name: name, Content: content})
		}
	}
	return sources, nil
}

func filesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var names []string
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		// Skip hidden files, which editors and macOS leave beside the real ones.
		if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".feature") && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no .feature file", path)
	}
	return names, err
}

// readText reads a file as UTF-8, or as UTF-16 if it has that byte order mark.
func readText(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFile {
		return nil, fmt.Errorf("%s is larger than 1 MiB: split it", name)
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), raw)
	if err != nil {
		return nil, fmt.Errorf("%s is not text in UTF-8: save it in that encoding", name)
	}
	return text, nil
}
