// Package summary defines, reads and merges summary.json, which holds the results of `holdfast-chaos fuzz`.
//
// A trial is one random Gherkin scenario, and a hunt is all the trials of one seed. A shard is every Nth trial of a
// hunt, and a run is the execution of one shard. To shrink a failed trial is to drop steps while it still fails.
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
	// largestFile is the size limit of summary.json. It is far above the size reached with the most failures allowed.
	largestFile = 256 << 20
	// keptUndecided limits how many inconclusive runs are listed. All of them are counted.
	keptUndecided = 100
)

// Summary holds the results of one run of fuzz, or of several that were merged.
type Summary struct {
	Version      int `json:"version"`
	Trials       int `json:"trials"`
	Passed       int `json:"passed"`
	Failed       int `json:"failed"`
	Inconclusive int `json:"inconclusive"`
	// Seconds and CPUSeconds are the time that the trials took, without the time spent shortening failed ones. A merge
	// adds them up.
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpuSeconds"`
	Runs       []Run   `json:"runs"`
	// Met counts the scenarios that combined each operation (the outer key) with each fault (the inner key). The fault
	// "none" counts those in which the operation ran with no fault.
	Met      map[string]map[string]Count `json:"met"`
	Failures []Failure                   `json:"failures"`
	// Undecided lists the trials that count as inconclusive.
	Undecided []Undecided `json:"undecided"`
	// FirstInconclusive counts the trials whose first run was inconclusive, and FirstUndecided lists those runs.
	FirstInconclusive int         `json:"firstInconclusive"`
	FirstUndecided    []Undecided `json:"firstUndecided"`
	// Reasons counts, for each reason in the operator's status, the trials in which it appeared. Unreached lists the
	// reasons that never did. Both are nil if no run recorded reasons.
	Reasons   map[string]int `json:"reasons"`
	Unreached []string       `json:"unreachedReasons"`
}

// Run describes one run of the command fuzz: its seed, its shard, and the operations and faults that it may use.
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
	// Evidence names the folder, beside summary.json, that has the run's logs, events and objects.
	Evidence string `json:"evidence,omitempty"`
}

// Failure is a random scenario that failed, in the shortest form found so far that still fails.
type Failure struct {
	Seed   int64  `json:"seed"`
	Trial  int    `json:"trial"`
	Cause  string `json:"cause"`
	Detail string `json:"detail"`
	// Ordinal is the trial's position, from 1, in the order in which its run started trials.
	Ordinal int `json:"ordinal"`
	// Studied is true once the scenario has been shortened and replayed as far as --shrink and --replays ask.
	Studied bool `json:"studied"`
	// Feature is the text of the Gherkin file that replays the failure.
	Feature string `json:"feature"`
	// OriginalSteps is how many Gherkin steps the scenario had before it was shortened.
	OriginalSteps int `json:"originalSteps"`
	// Replays counts the reruns of the shortened scenario, and Reproduced those that failed with the same cause.
	Replays    int `json:"replays"`
	Reproduced int `json:"reproduced"`
	// Steps (the Gherkin steps) and Timeline come from one run that failed.
	Steps    []Step `json:"steps"`
	Timeline []Span `json:"timeline"`
}

// Name returns the name of the failure's feature file, without its extension, and of its folder of evidence.
func (f Failure) Name() string { return fmt.Sprintf("seed-%d-trial-%d", f.Seed, f.Trial) }

// Step is one Gherkin step of a failed scenario. Its times are in seconds from the first step, and are both zero if it
// never ran.
type Step struct {
	Text   string  `json:"text"`
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Missed bool    `json:"missed,omitempty"`
	// NotRun is true for a step that was skipped, since faults had destroyed more data than the operator can repair.
	NotRun bool `json:"notRun,omitempty"`
}

// Span is a state that lasted from From to To in one row (Lane) of a failure's timeline, such as a pod being ready. A
// span with no length is an event.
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

// CountPair adds more to the number of trials in which the operation was combined with the fault.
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

// Reach adds to the number of trials in which each status reason appeared, and updates Unreached. Called with nil, it
// only marks the summary as one that records reasons.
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
	// A later format may change the types of fields, so the version is checked before any error from decoding.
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
