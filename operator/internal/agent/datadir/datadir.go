// Package datadir is the layout of a member's directory:
//
//	identity.json   whose directory this is
//	lock            held for as long as etcd or the agent works here
//	data/           etcd's data directory
//	staging/        a snapshot that is being restored
//	set-aside/      data that was in doubt, newest last
//
// Anything else in it, such as lost+found, is left alone.
package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// identityVersion is the format of identity.json.
const identityVersion = 1

// Dir is a member's directory.
type Dir string

// Identity is stored on a volume before anything else.
type Identity struct {
	Version int `json:"version"`
	// Cluster is namespace/name.
	Cluster string `json:"cluster"`
	Member  string `json:"member"`
	// Nonce tells this volume from every other, and from itself after a wipe.
	Nonce string `json:"nonce"`
	// Token names the history of the data. It is stored before etcd first runs.
	Token string `json:"token,omitempty"`
	// RestoreID stands for the restore that the history began with, if it did.
	RestoreID string `json:"origin,omitempty"`
}

// NewIdentity makes the identity of a blank volume.
func NewIdentity(cluster, member string) Identity {
	return Identity{Version: identityVersion, Cluster: cluster, Member: member, Nonce: rand.Text()}
}

// GarbledError is an identity file that cannot be understood.
type GarbledError struct{ Content []byte }

func (*GarbledError) Error() string { return "identity.json is garbled" }

// Data is etcd's data directory.
func (d Dir) Data() string { return filepath.Join(string(d), "data") }

// Staging is where a data directory is made that does not count until it is whole.
func (d Dir) Staging() string { return filepath.Join(string(d), "staging") }

// Commit makes the staged directory the data.
func (d Dir) Commit() error {
	if err := syncTree(d.Staging()); err != nil {
		return err
	}
	return rename(d.Staging(), d.Data())
}

func (d Dir) identityPath() string { return filepath.Join(string(d), "identity.json") }

// Identity reads the identity. The error is fs.ErrNotExist on a volume that has none, and may be a *GarbledError.
func (d Dir) Identity() (Identity, error) {
	content, err := os.ReadFile(d.identityPath())
	if err != nil {
		return Identity{}, err
	}
	var id Identity
	err = json.Unmarshal(content, &id)
	// A later format may give its fields other types, so the version is judged first.
	if id.Version > identityVersion {
		return Identity{}, fmt.Errorf("identity.json has format version %d, and this agent reads version %d: use a newer operator", id.Version, identityVersion)
	}
	if err != nil || id.Version < 1 || id.Nonce == "" {
		return Identity{}, &GarbledError{Content: content}
	}
	return id, nil
}

// WriteIdentity replaces the identity, atomically and durably.
func (d Dir) WriteIdentity(id Identity) error {
	content, err := json.Marshal(id)
	if err != nil {
		return err
	}
	temp := d.identityPath() + ".new"
	if err := os.WriteFile(temp, append(content, '\n'), 0o640); err != nil {
		return err
	}
	if err := syncPath(temp); err != nil {
		return err
	}
	return rename(temp, d.identityPath())
}

// rename is durable once it returns.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(syncPath(filepath.Dir(to)), syncPath(filepath.Dir(from)))
}

func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncPath(path)
	})
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
