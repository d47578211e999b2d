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

// identityVersion is the format version of identity.json.
const identityVersion = 1

// Dir is the path of a member's directory on its volume.
type Dir string

// Identity is the content of identity.json, which says which cluster and member a volume belongs to. It is written to
// the volume before anything else.
type Identity struct {
	Version int `json:"version"`
	// Cluster is namespace/name.
	Cluster string `json:"cluster"`
	Member  string `json:"member"`
	// Nonce is a random value that distinguishes this volume from every other, and from itself after a wipe.
	Nonce string `json:"nonce"`
	// Token is the --initial-cluster-token of the etcd cluster that the data belongs to. It is stored before etcd first
	// runs.
	Token string `json:"token,omitempty"`
	// RestoreID identifies the snapshot restore that this data originates from. It is empty if there was none.
	RestoreID string `json:"origin,omitempty"`
}

// NewIdentity returns the content of identity.json for a blank volume.
func NewIdentity(cluster, member string) Identity {
	return Identity{Version: identityVersion, Cluster: cluster, Member: member, Nonce: rand.Text()}
}

// GarbledError is the error for an identity.json that cannot be parsed.
type GarbledError struct{ Content []byte }

func (*GarbledError) Error() string { return "identity.json is garbled" }

// Data returns the path of etcd's data directory.
func (d Dir) Data() string { return filepath.Join(string(d), "data") }

// Staging returns the path where a restore builds a data directory, which is not used until [Dir.Commit].
func (d Dir) Staging() string { return filepath.Join(string(d), "staging") }

// Commit syncs the staging directory to disk, and renames it to be etcd's data directory.
func (d Dir) Commit() error {
	if err := syncTree(d.Staging()); err != nil {
		return err
	}
	return rename(d.Staging(), d.Data())
}

func (d Dir) identityPath() string { return filepath.Join(string(d), "identity.json") }

// Identity reads identity.json. The error is fs.ErrNotExist on a volume that has none, and may be a *GarbledError.
func (d Dir) Identity() (Identity, error) {
	content, err := os.ReadFile(d.identityPath())
	if err != nil {
		return Identity{}, err
	}
	var id Identity
	err = json.Unmarshal(content, &id)
	// Check the version first, since a later format may give the other fields different types.
	if id.Version > identityVersion {
		return Identity{}, fmt.Errorf("identity.json has format version %d, and this agent reads version %d: use a newer operator", id.Version, identityVersion)
	}
	if err != nil || id.Version < 1 || id.Nonce == "" {
		return Identity{}, &GarbledError{Content: content}
	}
	return id, nil
}

// WriteIdentity replaces identity.json, atomically and durably.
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

// rename renames a file and syncs both directories, so that the change survives a crash.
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
