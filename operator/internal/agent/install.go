package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// Install puts the running executable at the given path, in place of any file there: as a hard link if possible, or
// else as a copy.
func Install(to string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Remove any earlier copy, since init containers run again after a node's reboot.
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if os.Link(self, to) == nil {
		return nil
	}
	in, err := os.Open(self)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
