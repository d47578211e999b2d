package summary

import "slices"

// Plan holds the settings of one run of fuzz, which --resume needs in order to continue it.
type Plan struct {
	// Program is the version of holdfast-chaos. Digest is a hash of the scenarios that this version generates for the
	// run's seed, operations and faults.
	Program string `json:"program"`
	Digest  string `json:"digest"`
	// Trials is the number of trials in all shards together. If it is zero, trials are started for Seconds.
	Trials  int     `json:"trials,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// The remaining fields hold the flags --timeout, --max-failures, --shrink and --replays.
	TimeoutSeconds float64 `json:"timeoutSeconds"`
	MaxFailures    int     `json:"maxFailures"`
	ShrinkSeconds  float64 `json:"shrinkSeconds"`
	Replays        int     `json:"replays"`
}

// Progress is how far a run of fuzz has come. It identifies trials (random scenarios) by their index.
type Progress struct {
	// Unfinished is true from the first save until no trial is left to run, rerun or shorten.
	Unfinished bool `json:"unfinished"`
	// Ran counts the trials that have a result.
	Ran int `json:"ran"`
	// A trial of this shard has started if its index is below Next or is in Ahead. Open lists the started trials that
	// have no result yet.
	Next  int   `json:"next"`
	Ahead []int `json:"ahead,omitempty"`
	Open  []int `json:"open,omitempty"`
	// Again are the inconclusive trials that wait for their second run.
	Again []Begun `json:"again,omitempty"`
}

// Begun identifies a trial by its index, and by its position, from 1, in the order in which trials were started.
type Begun struct {
	Trial   int `json:"trial"`
	Ordinal int `json:"ordinal"`
}

// Share returns how many of the given number of trials belong to this shard.
func (r Run) Share(trials int) int {
	if trials <= r.Shard {
		return 0
	}
	return (trials-r.Shard-1)/r.Shards + 1
}

func (p *Progress) valid() bool {
	numbers := slices.Concat([]int{p.Ran, p.Next}, p.Ahead, p.Open)
	for _, again := range p.Again {
		numbers = append(numbers, again.Trial)
	}
	return slices.Min(numbers) >= 0
}
