package summary

import (
	"fmt"
	"maps"
	"slices"
)

// Merge adds another summary, unless that would count a trial twice.
func (s *Summary) Merge(other *Summary) error {
	for _, r := range other.Runs {
		if i := slices.IndexFunc(s.Runs, r.overlaps); i >= 0 {
			return fmt.Errorf("shard %d/%d of seed %d has trials that shard %d/%d has too", r.Shard, r.Shards, r.Seed, s.Runs[i].Shard, s.Runs[i].Shards)
		}
	}
	s.Runs, s.Failures = append(s.Runs, other.Runs...), append(s.Failures, other.Failures...)
	s.Trials, s.Passed, s.Failed, s.Inconclusive = s.Trials+other.Trials, s.Passed+other.Passed, s.Failed+other.Failed, s.Inconclusive+other.Inconclusive
	s.Seconds, s.CPUSeconds = s.Seconds+other.Seconds, s.CPUSeconds+other.CPUSeconds
	s.Note(other.Undecided...)
	for operation, row := range other.Met {
		for fault, count := range row {
			s.Meet(operation, fault, count)
		}
	}
	return nil
}

// overlaps says whether some index leaves both shards' remainders.
func (r Run) overlaps(other Run) bool {
	divisor, rest := r.Shards, other.Shards
	for rest != 0 {
		divisor, rest = rest, divisor%rest
	}
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return r.Seed == other.Seed && same(r.Operations, other.Operations) && same(r.Faults, other.Faults) && (r.Shard-other.Shard)%divisor == 0
}

// Gaps tells of each seed that lacks some of its shards, and of each run that was cut short.
func (s *Summary) Gaps() []string {
	var gaps []string
	seen := map[[2]int64]int64{}
	for _, r := range s.Runs {
		if seen[[2]int64{r.Seed, int64(r.Shards)}]++; r.Interrupted {
			gaps = append(gaps, fmt.Sprintf("Shard %d/%d of seed %d was interrupted.", r.Shard, r.Shards, r.Seed))
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(seen), func(a, b [2]int64) int { return slices.Compare(a[:], b[:]) }) {
		if seen[key] < key[1] {
			gaps = append(gaps, fmt.Sprintf("Seed %d has %d of its %d shards here.", key[0], seen[key], key[1]))
		}
	}
	return gaps
}
