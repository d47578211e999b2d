package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/hunt"
	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

// open validates the flags and returns the lock on the --out folder. With --resume, it fills in the flags from the run
// saved there. given reports whether a flag was on the command line.
func (f *fuzzFlags) open(given func(flag string) bool) (io.Closer, error) {
	if err := f.parseShard(); err != nil {
		return nil, err
	}
	// Start a new run if there is no summary file, even with --resume: a run that was killed before its first save has
	// left nothing to resume.
	if _, err := os.Stat(filepath.Join(f.Dir, summary.File)); f.Dir == "" || !f.resume || errors.Is(err, fs.ErrNotExist) {
		return f.openNew(given)
	}
	lock, err := hunt.Lock(f.Dir)
	if err != nil {
		return nil, err
	}
	if f.Earlier, err = hunt.Resumable(f.Dir, f.Program); err == nil {
		err = f.adopt(f.Earlier.Runs[0], given)
	}
	if err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (f *fuzzFlags) openNew(given func(string) bool) (io.Closer, error) {
	if !given("trials") && !given("duration") {
		return nil, fmt.Errorf("there is no hunt to resume in %q: name its folder, or give --trials or --duration to begin one", f.Dir)
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	refusal := checkEmpty("--out", f.Dir)
	lock, err := hunt.Lock(f.Dir)
	switch {
	case errors.Is(err, hunt.ErrInUse):
		return nil, fmt.Errorf("%w: name another folder, or add --resume once it has ended", err)
	case err != nil:
		return nil, cmp.Or(refusal, err)
	}
	if entries, _ := os.ReadDir(f.Dir); refusal == nil || f.resume && len(entries) == 1 && report.Partial(entries[0].Name()) {
		return lock, nil
	}
	if s, err := summary.Read(f.Dir); err == nil && len(s.Runs) == 1 && s.Runs[0].Progress != nil && s.Runs[0].Progress.Unfinished {
		refusal = fmt.Errorf("%s holds an unfinished hunt: add --resume to go on with it, or name a new or empty folder", f.Dir)
	}
	return nil, errors.Join(refusal, lock.Close())
}

// adopt copies the settings of the saved run r into f, for --resume. It returns an error if the command line changes a
// flag that determines which scenarios run. Only --max-failures, --shrink and --replays may be changed.
func (f *fuzzFlags) adopt(r summary.Run, given func(string) bool) error {
	plan := r.Plan
	duration := func(seconds float64) time.Duration { return time.Duration(math.Round(seconds * float64(time.Second))) }
	kinds := func(flag string, names []string) string {
		if len(names) == 0 {
			return "no " + flag
		}
		return flag + " " + strings.Join(names, ",")
	}
	length := fmt.Sprint("--trials ", plan.Trials)
	if plan.Trials == 0 {
		length = fmt.Sprint("--duration ", duration(plan.Seconds))
	}
	var errs []error
	for _, c := range []struct {
		flag, saved string
		same        bool
	}{
		{"seed", fmt.Sprint("--seed ", r.Seed), f.Seed == r.Seed},
		{"only", kinds("--only", r.Operations), r.Equal(trial.Mix{Operations: f.Operations, Faults: r.Faults})},
		{"faults", kinds("--faults", r.Faults), r.Equal(trial.Mix{Operations: r.Operations, Faults: f.Faults})},
		{"shard", fmt.Sprintf("--shard %d/%d", r.Shard, r.Shards), f.Shard == r.Shard && f.Shards == r.Shards},
		{"trials", length, f.Trials == plan.Trials},
		{"duration", length, f.Duration.Seconds() == plan.Seconds},
		{"timeout", fmt.Sprint("--timeout ", duration(plan.TimeoutSeconds)), f.StepTimeout.Seconds() == plan.TimeoutSeconds},
	} {
		if given(c.flag) && !c.same {
			errs = append(errs, fmt.Errorf("--%s contradicts the hunt in %s, which has %s: leave the flag out", c.flag, f.Dir, c.saved))
		}
	}
	f.Run, f.Trials, f.Duration, f.StepTimeout = r, plan.Trials, duration(plan.Seconds), duration(plan.TimeoutSeconds)
	if !given("max-failures") {
		f.MaxFailures = plan.MaxFailures
	}
	if !given("shrink") {
		f.ShrinkFor = duration(plan.ShrinkSeconds)
	}
	if !given("replays") {
		f.Replays = plan.Replays
	}
	return errors.Join(errs...)
}
