// Package summary is the results of a hunt, as summary.json holds them.
package summary

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

const (
	// Version is the format. Fields may be added within a version.
	Version = 1
	// File is its name in a folder of results.
	File = "summary.json"
	// largestFile is far above what the most failures that a hunt keeps take up.
	largestFile = 256 << 20
	// keptUndecided bounds the list, and not the count.
	keptUndecided = 100
)

// Summary is one run of fuzz, or several that were merged.
type Summary struct {
	Version      int `json:"version"`
	Trials       int `json:"trials"`
	Passed       int `json:"passed"`
	Failed       int `json:"failed"`
	Inconclusive int `json:"inconclusive"`
	// Seconds and CPUSeconds are those of the trials, without the shrinking. A merge adds them up.
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpuSeconds"`
	Runs       []Run   `json:"runs"`
	// Met counts trials by operation and then by fault. The fault "none" is an operation that met none.
	Met       map[string]map[string]Count `json:"met"`
	Failures  []Failure                   `json:"failures"`
	Undecided []Undecided                 `json:"undecided"`
}

// Run says which trials were run.
type Run struct {
	Seed int64 `json:"seed"`
	// Shard counts from 0.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
	trial.Mix
	Interrupted bool `json:"interrupted,omitempty"`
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
}

// Failure is a trial that failed, as far as it has been shrunk.
type Failure struct {
	Seed   int64  `json:"seed"`
	Trial  int    `json:"trial"`
	Cause  string `json:"cause"`
	Detail string `json:"detail"`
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

// Name is that of the failure's feature and of its folder of evidence.
func (f Failure) Name() string { return fmt.Sprintf("seed-%d-trial-%d", f.Seed, f.Trial) }

// Step has its times in seconds from the first step. Both are zero if it never ran.
type Step struct {
	Text   string  `json:"text"`
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Missed bool    `json:"missed,omitempty"`
}

// Span is a state in one lane, or with no length an event.
type Span struct {
	Lane string  `json:"lane"`
	Text string  `json:"text"`
	Tone string  `json:"tone"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// New has no trials yet.
func New(runs ...Run) *Summary {
	return &Summary{Version: Version, Runs: runs, Met: map[string]map[string]Count{}, Failures: []Failure{}, Undecided: []Undecided{}}
}

// Meet adds to the count of an operation and a fault.
func (s *Summary) Meet(operation, fault string, more Count) {
	if s.Met[operation] == nil {
		s.Met[operation] = map[string]Count{}
	}
	c := s.Met[operation][fault]
	s.Met[operation][fault] = Count{c.Trials + more.Trials, c.Failed + more.Failed}
}

// Note lists inconclusive trials, as far as there is room.
func (s *Summary) Note(more ...Undecided) {
	s.Undecided = append(s.Undecided, more[:min(len(more), keptUndecided-len(s.Undecided))]...)
}

func (s *Summary) String() string {
	return fmt.Sprintf("%d trials: %d passed, %d failed, %d inconclusive", s.Trials, s.Passed, s.Failed, s.Inconclusive)
}

// Read takes a folder of results, or the file itself.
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
	case !s.sound():
		return nil, fmt.Errorf("%s is not a summary of holdfast-chaos fuzz: it lacks a version or a run, or its counts do not add up", path)
	}
	return &s, nil
}

func (s *Summary) sound() bool {
	for _, r := range s.Runs {
		if r.Shard < 0 || r.Shard >= r.Shards {
			return false
		}
	}
	return s.Version == Version && len(s.Runs) > 0 && min(s.Passed, s.Failed, s.Inconclusive) >= 0 && s.Trials == s.Passed+s.Failed+s.Inconclusive
}
