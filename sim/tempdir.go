package sim

import "github.com/holdfast-etcd/holdfast/sim/internal/node/process"

// TempDir makes a folder in the system's temp dir, and returns its absolute path. The folder goes when remove is
// called, or else when this process ends, even by SIGKILL. The prefix may have letters, digits and dashes.
func TempDir(prefix string) (dir string, remove func() error, err error) {
	folder, err := process.NewTempDir(prefix)
	if err != nil {
		return "", nil, err
	}
	return folder.Path, folder.Remove, nil
}
