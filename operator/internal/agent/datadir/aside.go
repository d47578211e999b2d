package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// SetAside moves etcd's data and identity.json to set-aside/, which leaves the volume blank. A second call with the
// same label finishes a first that was interrupted. The operator never erases set-aside data, since it may hold the
// last copy of a write.
func (d Dir) SetAside(label string) error {
	to, err := d.asideFolder(label)
	if err != nil {
		return err
	}
	// Move identity.json last. It holds the volume ID by which the operator asked for the move, so an interrupted move
	// is resumed.
	for _, from := range []string{d.Data(), d.LegacyData(), d.identityPath()} {
		if err := ignoreMissing(rename(from, filepath.Join(to, filepath.Base(from)))); err != nil {
			return err
		}
	}
	return nil
}

// CopyAside keeps a copy of the data in set-aside/. If a complete copy with the same label exists, it is kept, since
// the data may have been changed after it.
func (d Dir) CopyAside(label string) error {
	folder, err := d.asideFolder(label)
	if err != nil {
		return err
	}
	whole, partial := filepath.Join(folder, "data"), filepath.Join(folder, "partial")
	if _, err := os.Stat(whole); err == nil {
		return nil
	}
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	usage, err := d.Usage(0)
	if err != nil {
		return err
	}
	if need := occupied(d.Data()); need > usage.Free {
		return fmt.Errorf("the copy needs %d bytes, and %d are free: %w", need, usage.Free, syscall.ENOSPC)
	}
	if err := os.CopyFS(partial, os.DirFS(d.Data())); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	if err := syncTree(partial); err != nil {
		return err
	}
	return rename(partial, whole)
}

// Folder is one folder in set-aside/, which holds the data that was set aside on one occasion.
type Folder struct {
	Name  string
	Bytes int64
}

// ListAside returns the folders in set-aside/, oldest first.
func (d Dir) ListAside() ([]Folder, error) {
	entries, err := os.ReadDir(d.aside())
	var folders []Folder
	for _, entry := range entries {
		folders = append(folders, Folder{entry.Name(), occupied(filepath.Join(d.aside(), entry.Name()))})
	}
	return folders, ignoreMissing(err)
}

// EraseAside deletes one folder in set-aside/ for good. It accepts only a name that ListAside returns.
func (d Dir) EraseAside(name string) error {
	folders, err := d.ListAside()
	if !slices.ContainsFunc(folders, func(f Folder) bool { return f.Name == name }) {
		return errors.Join(fmt.Errorf("set-aside/ has no folder %q", name), err)
	}
	return os.RemoveAll(filepath.Join(d.aside(), name))
}

func (d Dir) aside() string { return filepath.Join(string(d), "set-aside") }

// asideFolder finds or makes set-aside/TIME-LABEL.
func (d Dir) asideFolder(label string) (string, error) {
	entries, err := os.ReadDir(d.aside())
	if ignoreMissing(err) != nil {
		return "", err
	}
	suffix := "-" + strings.ReplaceAll(label, "/", "_")
	if n := len(entries); n > 0 && strings.HasSuffix(entries[n-1].Name(), suffix) {
		last := filepath.Join(d.aside(), entries[n-1].Name())
		// A folder that already has identity.json is complete and must not be reused: the data to move now is another
		// copy of the same volume.
		if _, err := os.Stat(filepath.Join(last, filepath.Base(d.identityPath()))); err != nil {
			return last, ignoreMissing(err)
		}
	}
	folder := filepath.Join(d.aside(), time.Now().UTC().Format("20060102T150405.000000Z")+suffix)
	return folder, os.MkdirAll(folder, 0o770)
}
