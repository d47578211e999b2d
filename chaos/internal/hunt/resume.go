package hunt

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

// ErrInUse is returned for a folder that another run of fuzz has locked.
var ErrInUse = errors.New("a hunt that is still running uses it")

// Lock takes an exclusive flock on a folder. It lasts until the returned file is closed or the process ends in any way.
func Lock(dir string) (*os.File, error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrInUse
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s cannot be locked: %w", dir, err), folder.Close())
	}
	return folder, nil
}

// Resumable reads the summary in dir, and returns an error if this version of the program cannot resume that run.
func Resumable(dir, program string) (*summary.Summary, error) {
	s, err := summary.Read(dir)
	if err != nil {
		return nil, err
	}
	const other = "%s cannot be resumed, since another version of holdfast-chaos (%s) composed its trials: use that version, or begin anew with another --out"
	switch r := s.Runs[0]; {
	case len(s.Runs) > 1:
		return nil, fmt.Errorf("%s holds merged results: resume each hunt in its own folder", dir)
	case r.Plan == nil:
		return nil, fmt.Errorf("%s cannot be resumed, since another version of holdfast-chaos composed its trials and kept no record of its plan: begin anew with another --out", dir)
	case r.Plan.Program != program || r.Check() != nil || r.Plan.Digest != trial.Digest(r.Seed, r.Mix):
		return nil, fmt.Errorf(other, dir, r.Plan.Program)
	}
	return s, nil
}
