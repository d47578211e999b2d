// Package persist keeps a store's objects in a file, so that a later simulator can resume with them.
//
// The file has one JSON value on each line: a header, and then one record for each change. A change is appended before
// its request is answered, so it survives the death of the process. The file is rewritten with only the latest records
// when it is opened, and whenever it has doubled.
package persist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

const (
	// FileName is the name of the file in the simulator's folder.
	FileName      = "objects.jsonl"
	formatVersion = 1
	// slack is how much the file may grow, beyond doubling, before it is rewritten.
	slack = 16 << 20
)

// Identity is what clients and pods know a server by, and so must outlast it.
type Identity struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
	TokenKey    []byte `json:"tokenKey"`
	Port        int    `json:"port"`
	// Settings describes the options that cannot change once there are objects.
	Settings string `json:"settings"`
}

type header struct {
	FormatVersion int `json:"formatVersion"`
	// ResourceVersion is that of the latest change when the file was rewritten.
	ResourceVersion uint64 `json:"resourceVersion"`
	Identity
}

type key struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// record is one change. It has no object if that was removed.
type record struct {
	key
	ResourceVersion uint64          `json:"resourceVersion"`
	Object          json.RawMessage `json:"object,omitempty"`
}

// File is the open file of one simulator's objects.
type File struct {
	name string
	// folder holds the lock that keeps a second simulator out.
	folder *os.File

	mu     sync.Mutex
	header header
	latest map[key][]byte
	file   *os.File
	// room is how many more bytes may be appended before the file is rewritten.
	room int
	err  error
}

// Open locks a folder, and loads the objects that are kept there into an empty store. The identity is the zero value if
// there are none yet.
func Open(dir string, s *store.Store) (*File, Identity, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, Identity{}, err
	}
	f := &File{name: filepath.Join(dir, FileName), folder: folder, latest: map[key][]byte{}}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another simulator is running in %s", dir)
	} else if err == nil {
		err = f.load(s)
	}
	if err != nil {
		return nil, Identity{}, errors.Join(err, folder.Close())
	}
	return f, f.header.Identity, nil
}

func (f *File) load(s *store.Store) error {
	content, err := os.ReadFile(f.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	first, rest, _ := bytes.Cut(content, []byte("\n"))
	if err := json.Unmarshal(first, &f.header); err != nil {
		return fmt.Errorf("%s:1 is damaged: %w", f.name, err)
	}
	if f.header.FormatVersion != formatVersion {
		return fmt.Errorf("%s has format version %d, and this simulator reads version %d", f.name, f.header.FormatVersion, formatVersion)
	}
	records, number := map[key]record{}, 1
	// A last line with no end was being written when the process died, so its request was never answered.
	for line := range bytes.Lines(rest[:bytes.LastIndexByte(rest, '\n')+1]) {
		var r record
		if number++; json.Unmarshal(line, &r) != nil {
			return fmt.Errorf("%s:%d is damaged", f.name, number)
		}
		records[r.key], f.header.ResourceVersion = r, max(f.header.ResourceVersion, r.ResourceVersion)
	}
	objects := map[schema.GroupResource][]store.Object{}
	for _, r := range records {
		if r.Object == nil {
			continue
		}
		obj, err := decode(r.Object, records[key{Resource: kinds.Definitions.String(), Name: r.Resource}].Object != nil)
		if err != nil {
			return fmt.Errorf("%s: %s %s: %w", f.name, r.Resource, r.Name, err)
		}
		resource := schema.ParseGroupResource(r.Resource)
		objects[resource] = append(objects[resource], obj)
	}
	s.Restore(objects, f.header.ResourceVersion)
	return nil
}

func decode(data []byte, custom bool) (store.Object, error) {
	generic := &unstructured.Unstructured{}
	if err := generic.UnmarshalJSON(data); err != nil || custom || !kinds.Scheme().Recognizes(generic.GroupVersionKind()) {
		return generic, err
	}
	obj, err := kinds.Scheme().New(generic.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return obj.(store.Object), json.Unmarshal(data, obj)
}

// Follow writes the identity and the store's objects, and from then on each change.
func (f *File) Follow(s *store.Store, id Identity) error {
	s.Observe(f.note)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.header.FormatVersion, f.header.Identity = formatVersion, id
	return f.rewrite()
}

func (f *File) note(change store.Change) {
	obj := change.Object()
	r := record{key: key{change.Resource.String(), obj.GetNamespace(), obj.GetName()}, ResourceVersion: change.Version}
	var err error
	if change.New != nil {
		r.Object, err = json.Marshal(obj)
	}
	line, failed := json.Marshal(r)
	line = append(line, '\n')

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.header.ResourceVersion, f.latest[r.key] = change.Version, line; change.New == nil {
		delete(f.latest, r.key)
	}
	switch f.room -= len(line); {
	case err != nil || failed != nil:
		f.err = errors.Join(err, failed)
	case f.file == nil:
	case f.room < 0 || f.err != nil: // After a failed write, only a new file has every change.
		f.err = f.rewrite()
	default:
		_, f.err = f.file.Write(line)
	}
}

func (f *File) rewrite() error {
	content, err := json.Marshal(f.header)
	if err != nil {
		return err
	}
	content = append(content, '\n')
	for _, line := range f.latest {
		content = append(content, line...)
	}
	file, err := os.OpenFile(f.name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = os.Rename(file.Name(), f.name)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file.Close() // It has been replaced, or is nil.
	f.file, f.room = file, len(content)+slack
	return nil
}

// Close ends the file and unlocks its folder. It fails if the file lacks a change.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		if f.err != nil {
			f.err = f.rewrite()
		}
		f.err, f.file = errors.Join(f.err, f.file.Close()), nil
	}
	if err := errors.Join(f.err, f.folder.Close()); err != nil {
		return fmt.Errorf("keeping the objects in %s: %w", f.name, err)
	}
	return nil
}
