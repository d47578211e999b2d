package summary

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

// Gaps describes the planned work that has no result: unfinished runs, inconclusive trials and missing shards. Results
// with a gap are not a success, even if no trial failed.
func (s *Summary) Gaps() []string { return append(s.OwnGaps(), s.missingShards()...) }

// OwnGaps is like [Summary.Gaps], but leaves out missing shards, for which a single shard is not to blame.
func (s *Summary) OwnGaps() []string {
	var gaps []string
	for _, r := range s.Runs {
		if gap := r.gap(); gap != "" {
			gaps = append(gaps, gap)
		}
	}
	if s.Inconclusive > 0 {
		gaps = append(gaps, fmt.Sprintf("Of the %d trials, %d stayed inconclusive.", s.Trials, s.Inconclusive))
	}
	return gaps
}

func (r Run) title() string { return fmt.Sprintf("Shard %d/%d of seed %d", r.Shard, r.Shards, r.Seed) }

func (r Run) gap() string {
	if r.Plan == nil {
		if r.Interrupted {
			return r.title() + " was interrupted."
		}
		return ""
	}
	state := "is unfinished"
	switch {
	case r.Interrupted:
		state = "was interrupted"
	case !r.Progress.Unfinished && r.Progress.Ran >= r.Share(r.Plan.Trials):
		return ""
	}
	if r.Plan.Trials > 0 {
		return fmt.Sprintf("%s %s: %d of %d trials ran.", r.title(), state, r.Progress.Ran, r.Share(r.Plan.Trials))
	}
	return fmt.Sprintf("%s %s: %d trials ran, of a hunt that was to last %g s.", r.title(), state, r.Progress.Ran, r.Plan.Seconds)
}

// missingShards describes each seed whose shards do not together cover all its trials. It is enough to add up the
// fraction of the trials that each shard has, since Merge refuses shards that overlap.
func (s *Summary) missingShards() (gaps []string) {
	for i, r := range s.Runs {
		sameHunt := func(other Run) bool { return r.Seed == other.Seed && r.Equal(other.Mix) }
		if slices.IndexFunc(s.Runs, sameHunt) < i {
			continue
		}
		var share big.Rat
		var here []string
		alike := true
		for _, other := range s.Runs[i:] {
			if sameHunt(other) {
				share.Add(&share, big.NewRat(1, int64(other.Shards)))
				here, alike = append(here, fmt.Sprintf("%d/%d", other.Shard, other.Shards)), alike && r.plannedLike(other)
			}
		}
		if share.Cmp(big.NewRat(1, 1)) < 0 {
			gaps = append(gaps, fmt.Sprintf("Seed %d lacks shards: it has only %s here.", r.Seed, strings.Join(here, ", ")))
		} else if !alike {
			gaps = append(gaps, fmt.Sprintf("The shards of seed %d differ in --trials or in the program's version, so they do not make up one hunt.", r.Seed))
		}
	}
	return gaps
}

func (r Run) plannedLike(other Run) bool {
	if r.Plan == nil || other.Plan == nil {
		return r.Plan == other.Plan
	}
	return r.Plan.Digest == other.Plan.Digest && r.Plan.Trials == other.Plan.Trials
}

// Warnings describes each run that was saved by an earlier release, and so may have been killed without any sign of it.
func (s *Summary) Warnings() (warnings []string) {
	for _, r := range s.Runs {
		if r.Plan == nil && !r.Interrupted {
			warnings = append(warnings, r.title()+" was saved by an earlier release, which did not record how much was planned or whether it was killed.")
		}
	}
	return warnings
}

// Coverage returns lines that say which of the operator's status reasons no trial produced, as far as that was
// recorded.
func (s *Summary) Coverage() []string {
	if s.Reasons == nil {
		return []string{"These results have no record of the operator's reasons, since an earlier release saved them."}
	}
	lines := []string{"The trials reached every reason of the operator's."}
	if len(s.Unreached) > 0 {
		lines[0] = fmt.Sprintf("No trial reached %d of the operator's %d reasons: %s.", len(s.Unreached), len(trial.Reasons()), strings.Join(s.Unreached, ", "))
	}
	if slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Plan == nil }) {
		lines = append(lines, "That leaves out the runs that an earlier release saved, which have no record of reasons.")
	}
	return lines
}
