package hunt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// keepEvidence renames the folder with a run's logs to name, and returns result.Detail with the new path in it.
func (h *hunter) keepEvidence(result scenarios.Result, name string) (detail string, err error) {
	if result.Evidence == "" {
		return result.Detail, nil
	}
	dir := filepath.Join(h.Dir, name)
	return strings.ReplaceAll(result.Detail, result.Evidence, dir), errors.Join(os.RemoveAll(dir), os.Rename(result.Evidence, dir))
}

// undecided returns the summary's entry for an inconclusive run of t, where run is 1 or 2. It keeps the run's logs, and
// adds a feature file that replays it.
func (h *hunter) undecided(t trial.Trial, run int, result scenarios.Result) (summary.Undecided, error) {
	u := summary.Undecided{Seed: t.Seed, Trial: t.Index, Detail: result.Detail}
	if result.Evidence == "" {
		return u, nil
	}
	u.Evidence = fmt.Sprintf("seed-%d-trial-%d-inconclusive-%d", t.Seed, t.Index, run)
	err := os.WriteFile(filepath.Join(result.Evidence, "replay.feature"), t.Script().Feature("This was inconclusive in holdfast-chaos fuzz."), 0o644)
	detail, keepErr := h.keepEvidence(result, u.Evidence)
	u.Detail = detail
	return u, errors.Join(err, keepErr)
}

// removeOrphans removes from the results folder what a killed process wrote for runs that never reached summary.json.
// It touches only files and folders with names that this program generates.
func (h *hunter) removeOrphans() error {
	unnamed := regexp.MustCompile(`^holdfast-[a-z]+-\d+$`)
	named := regexp.MustCompile(fmt.Sprintf(`^seed-%d-trial-(\d+)(?:-inconclusive-([12]))?$`, h.Seed))
	entries, err := os.ReadDir(h.Dir)
	for _, entry := range entries {
		orphan := report.Partial(entry.Name()) || entry.IsDir() && unnamed.MatchString(entry.Name())
		if parts := named.FindStringSubmatch(entry.Name()); parts != nil && entry.IsDir() {
			index, _ := strconv.Atoi(parts[1])
			orphan = !h.recorded(index, parts[2])
		}
		if orphan {
			err = errors.Join(err, os.RemoveAll(filepath.Join(h.Dir, entry.Name())))
		}
	}
	return err
}

// recorded reports whether the summary has the failure of the trial with this index or, if run is "1" or "2", that
// inconclusive run of the trial.
func (h *hunter) recorded(index int, run string) bool {
	if run == "" {
		return slices.ContainsFunc(h.results.Failures, func(f summary.Failure) bool { return f.Trial == index })
	}
	p := h.progress
	ran := (index < p.Next || slices.Contains(p.Ahead, index)) && !slices.Contains(p.Open, index)
	return ran && (run == "1" || !slices.ContainsFunc(p.Again, func(b summary.Begun) bool { return b.Trial == index }))
}
