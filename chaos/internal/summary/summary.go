// Package summary defines, reads and merges the results of a hunt, as summary.json holds them.
package summary

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

const (
	// Version is the version of the file's format. Fields may be added without changing it.
	Version = 1
	// File is the name of the summary in a folder of results.
	File = "summary.json"
	// largestFile is the size limit of a summary. It is far above that of a hunt with the most failures allowed.
	largestFile = 256 << 20
	// keptUndecided limits how many inconclusive runs are listed. All of them are counted.
	keptUndecided = 100
)

// Summary is one run of fuzz, or several that were merged.
type Summary struct {
	Version      int `json:"version"`
	Trials       int `json:"trials"`
	Passed       int `json:"passed"`
	Failed       int `json:"failed"`
	Inconclusive int `json:"inconclusive"`
	// Seconds and CPUSeconds are the time that the trials took, without the shrinking. A merge adds them up.
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpuSeconds"`
	Runs       []Run   `json:"runs"`
	// Met counts trials by operation and then by fault. The fault "none" counts those in which the operation ran with no
	// fault.
	Met      map[string]map[string]Count `json:"met"`
	Failures []Failure                   `json:"failures"`
	// Undecided lists the trials that count as inconclusive.
	Undecided []Undecided `json:"undecided"`
	// FirstInconclusive counts the trials whose first run was inconclusive, and FirstUndecided lists those runs.
	FirstInconclusive int         `json:"firstInconclusive"`
	FirstUndecided    []Undecided `json:"firstUndecided"`
	// Reasons counts the trials in which the operator gave each reason, and Unreached names those that it never gave.
	// Both are nil if no run has a record of reasons.
	Reasons   map[string]int `json:"reasons"`
	Unreached []string       `json:"unreachedReasons"`
}

// Run describes one run of the command fuzz: its seed, its shard, and the kinds that its trials are composed of.
type Run struct {
	Seed int64 `json:"seed"`
	// Shard is this run's position among the Shards, counted from 0.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
	trial.Mix
	Interrupted bool `json:"interrupted,omitempty"`
	// Plan and Progress are nil in the summary of an earlier release, which has no record of reasons either.
	Plan     *Plan     `json:"plan,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
}

// Count is a number of trials, and how many of them failed.
type Count struct {
	Trials int `json:"trials"`
	Failed int `json:"failed,omitempty"`
}

// Undecided is an inconclusive trial.
type Undecided struct {
	Seed   int64  `json:"seed"`
	Trial  int    `json:"trial"`
	Detail string `json:"detail"`
	// Evidence is the name of a folder beside the summary.
	Evidence string `json:"evidence,omitempty"`
}

// Failure is a trial that failed, as far as it has been shrunk.
type Failure struct {
	Seed   int64  `json:"seed"`
	Trial  int    `json:"trial"`
	Cause  string `json:"cause"`
	Detail string `json:"detail"`
	// Ordinal is the trial's position, from 1, in the order in which its run started trials.
	Ordinal int `json:"ordinal"`
	// Studied is true once the failure has been shrunk and replayed as far as the flags ask.
	Studied bool `json:"studied"`
	// Feature is the text of the file that replays it.
	Feature string `json:"feature"`
	// OriginalSteps is how many the trial had before it was shrunk.
	OriginalSteps int `json:"originalSteps"`
	// Reproduced counts the replays that failed with the same cause.
	Replays    int `json:"replays"`
	Reproduced int `json:"reproduced"`
	// Steps and Timeline are those of one run that failed.
	Steps    []Step `json:"steps"`
	Timeline []Span `json:"timeline"`
}

// Name returns the name of the failure's feature file, without its extension, and of its folder of evidence.
func (f Failure) Name() string { return fmt.Sprintf("seed-%d-trial-%d", f.Seed, f.Trial) }

// Step is one step of a failed trial. Its times are in seconds from the first step, and are both zero if it never ran.
type Step struct {
	Text   string  `json:"text"`
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Missed bool    `json:"missed,omitempty"`
	// NotRun is true for a step that was left out after a loss that the promises do not cover.
	NotRun bool `json:"notRun,omitempty"`
}

// Span is a state in one lane of a failure's timeline. A span with no length is an event.
type Span struct {
	Lane string  `json:"lane"`
	Text string  `json:"text"`
	Tone string  `json:"tone"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// New returns a summary of the given runs that has no trials yet.
func New(runs ...Run) *Summary {
	return &Summary{Version: Version, Runs: runs, Met: map[string]map[string]Count{}, Failures: []Failure{}, Undecided: []Undecided{}, FirstUndecided: []Undecided{}}
}

// CountPair adds to the count of an operation and a fault.
func (s *Summary) CountPair(operation, fault string, more Count) {
	if s.Met[operation] == nil {
		s.Met[operation] = map[string]Count{}
	}
	c := s.Met[operation][fault]
	s.Met[operation][fault] = Count{c.Trials + more.Trials, c.Failed + more.Failed}
}

// Note adds to the list of inconclusive trials, up to its limit.
func (s *Summary) Note(more ...Undecided) { s.Undecided = noted(s.Undecided, more) }

// NoteFirst adds to the list of inconclusive first runs, up to its limit.
func (s *Summary) NoteFirst(more ...Undecided) { s.FirstUndecided = noted(s.FirstUndecided, more) }

func noted(list, more []Undecided) []Undecided {
	return append(list, more[:min(len(more), max(0, keptUndecided-len(list)))]...)
}

// Reach adds to the number of trials that reached each reason, and updates Unreached. Called with nil, it marks the summary
// as one that records reasons.
func (s *Summary) Reach(trials map[string]int) {
	if s.Reasons == nil {
		s.Reasons = map[string]int{}
	}
	for reason, count := range trials {
		s.Reasons[reason] += count
	}
	s.Unreached = slices.DeleteFunc(trial.Reasons(), func(reason string) bool { return s.Reasons[reason] > 0 })
}

func (s *Summary) String() string {
	return fmt.Sprintf("%d trials: %d passed, %d failed, %d inconclusive", s.Trials, s.Passed, s.Failed, s.Inconclusive)
}

// Read reads a summary. The path is a folder of results, or the file itself.
func Read(path string) (*Summary, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, File)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), largestFile+1))
	if err == nil && len(content) > largestFile {
		err = errors.New("it is larger than 256 MiB")
	}
	// A later format may give its fields other types, so the version is judged first.
	var s Summary
	if err == nil {
		err = json.Unmarshal(content, &s)
	}
	switch {
	case s.Version > Version:
		return nil, fmt.Errorf("%s has format version %d, and this program reads version %d: use a newer one", path, s.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%s is not a summary of holdfast-chaos fuzz: %w", path, err)
	case !s.valid():
		return nil, fmt.Errorf("%s is not a summary of holdfast-chaos fuzz: it lacks a version or a run, or its counts do not add up", path)
	}
	return &s, nil
}

func (s *Summary) valid() bool {
	for _, r := range s.Runs {
		if r.Shard < 0 || r.Shard >= r.Shards || (r.Plan == nil) != (r.Progress == nil) || r.Progress != nil && !r.Progress.valid() {
			return false
		}
	}
	return s.Version == Version && len(s.Runs) > 0 && min(s.Passed, s.Failed, s.Inconclusive) >= 0 && s.Trials == s.Passed+s.Failed+s.Inconclusive
}
