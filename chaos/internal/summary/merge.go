package summary

import (
	"fmt"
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
	s.FirstInconclusive += other.FirstInconclusive
	s.NoteFirst(other.FirstUndecided...)
	if other.Reasons != nil {
		s.Reach(other.Reasons)
	}
	for operation, row := range other.Met {
		for fault, count := range row {
			s.CountPair(operation, fault, count)
		}
	}
	return nil
}

// overlaps reports whether two runs have a trial in common: they have the same seed, operations and faults, and their
// shards share a trial index.
func (r Run) overlaps(other Run) bool {
	divisor, rest := r.Shards, other.Shards
	for rest != 0 {
		divisor, rest = rest, divisor%rest
	}
	return r.Seed == other.Seed && r.Equal(other.Mix) && (r.Shard-other.Shard)%divisor == 0
}
