package scenarios_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// These are scenarios with one outcome each.
const (
	passing  = "Scenario: passing\nGiven 1 ms pass\n"
	failing  = "Scenario: failing\nGiven 2 ms pass\nThen the cluster becomes ready\nAnd 3 ms pass\n"
	unserved = "Scenario: unserved\nGiven 4 ms pass\nAnd an etcd cluster \"demo\" of the real version v3.6.18\n"
	unproven = `Scenario: unproven
Given the etcd cluster "demo" is created with:
"""
{size: 0, storage: {volumeSize: 1Gi}}
"""
And concurrent clients put, get, delete and run transactions
`
)

// rigged is a provider of simulated worlds with which a test can interfere.
type rigged struct {
	simworld.Provider
	// opening is called with the number of each world, from 1, and the count of other open worlds. Open returns its error.
	opening  func(number, others int) error
	closeErr error

	mu           sync.Mutex
	opened, open int
	all          []weak.Pointer[simworld.World]
}

type riggedWorld struct {
	world.World
	provider *rigged
}

func (r *rigged) Open(ctx context.Context, setup world.Setup) (world.World, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opened++; r.opening != nil {
		if err := r.opening(r.opened, r.open); err != nil {
			return nil, err
		}
	}
	w, err := simworld.Start(ctx, "", setup)
	if err != nil {
		return nil, err
	}
	r.open, r.all = r.open+1, append(r.all, weak.Make(w))
	return riggedWorld{w, r}, nil
}

func (w riggedWorld) Close() error {
	err := w.World.Close()
	w.provider.mu.Lock()
	defer w.provider.mu.Unlock()
	w.provider.open--
	return errors.Join(err, w.provider.closeErr)
}

// runText runs the scenarios of one feature, and returns the report and the summary separately.
func runText(t *testing.T, o scenarios.Options, text string) (results []scenarios.Result, report, summary string) {
	t.Helper()
	var out, end strings.Builder
	o.Sources = []scenarios.Source{{Name: "f.feature", Content: []byte("Feature: f\n" + text)}}
	o.Output, o.EvidenceDir, o.Concurrency = &out, t.TempDir(), max(o.Concurrency, 1)
	results, err := scenarios.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	scenarios.Summarize(&end, results)
	return results, out.String(), end.String()
}

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func TestAnInconclusiveScenarioRunsOnceMoreAloneAndKeepsBothEvidences(t *testing.T) {
	worlds := &rigged{opening: func(number, others int) error {
		if number > 3 && others > 0 {
			t.Errorf("the second run has %d others beside it", others)
		}
		return nil
	}}
	results, report, summary := runText(t, scenarios.Options{Worlds: worlds, Format: "pretty", Concurrency: 4}, unproven+passing+passing)
	expectWords(t, report, "to be run again)", "second run)")
	expectWords(t, summary, "This was the second run", "3 scenarios: 2 passed, 0 failed, 0 skipped, 1 inconclusive")
	if worlds.opened != 4 {
		t.Fatalf("%d worlds were opened, want 4", worlds.opened)
	}
	kept, _ := filepath.Glob(filepath.Join(filepath.Dir(results[0].Evidence), "*", "objects.yaml"))
	if len(kept) != 2 {
		t.Errorf("the evidence is %v, want that of two runs", kept)
	}
	for _, file := range kept {
		expectWords(t, summary, filepath.Dir(file))
	}
}

func TestAWorldThatCannotBeOpenedIsInconclusiveAndTheSecondResultCounts(t *testing.T) {
	for _, c := range []struct {
		scenario string
		refusals int
		want     scenarios.Outcome
	}{{passing, 1, scenarios.Passed}, {failing, 1, scenarios.Failed}, {passing, 9, scenarios.Inconclusive}} {
		worlds := &rigged{opening: func(number, _ int) error {
			if number <= c.refusals {
				return errors.New("no room")
			}
			return nil
		}}
		results, _, summary := runText(t, scenarios.Options{Worlds: worlds, Format: "pretty"}, c.scenario)
		if len(results) != 1 || results[0].Outcome != c.want || worlds.opened != 2 {
			t.Errorf("got this in %d runs, want %s in 2:%s", worlds.opened, c.want, summary)
		}
		expectWords(t, summary, "This was the second run", "the world could not be opened: no room")
	}
}

func TestAnInterruptedSecondRunLeavesTheScenarioInconclusive(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	worlds := &rigged{opening: func(number, _ int) error {
		if number == 2 {
			cancel()
		}
		return errors.New("no room")
	}}
	results, err := scenarios.Run(ctx, scenarios.Options{
		Sources: []scenarios.Source{{Name: "f", Content: []byte("Feature: f\n" + passing)}}, Worlds: worlds, Concurrency: 1, Format: "pretty", Output: io.Discard,
	})
	if err != nil || results[0].Outcome != scenarios.Inconclusive {
		t.Errorf("got %+v, %v", results, err)
	}
}

func TestTroubleWhileTidyingKeepsAFailureAndTakesAPassAway(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for step, closeErr := range map[string]error{"the cluster becomes ready": fmt.Errorf("slow: %w", invariant.ErrInconclusive), "1 ms pass": os.ErrPermission} {
		got, err := scenarios.Script{Name: "s", Steps: []string{step}}.Run(t.Context(), &rigged{closeErr: closeErr}, missing)
		if err != nil || got.Outcome != scenarios.Failed || !strings.Contains(got.Detail, closeErr.Error()) {
			t.Errorf("%s: got %s, %v:\n%s", step, got.Outcome, err, got.Detail)
		}
	}
}

func TestNoWorldStaysReachableOnceItsScenarioHasEnded(t *testing.T) {
	const earlier, mostPerWorld = 12, 400 << 10
	var heap [2]runtime.MemStats
	worlds := &rigged{}
	worlds.opening = func(number, _ int) error {
		// The first worlds fill the caches that all worlds share. The last one measures while the run is still under way.
		if number != 3 && number != 3+earlier {
			return nil
		}
		var reachable int
		err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 20*time.Second, true, func(context.Context) (bool, error) {
			runtime.GC()
			reachable = len(slices.DeleteFunc(slices.Clone(worlds.all), func(w weak.Pointer[simworld.World]) bool { return w.Value() == nil }))
			return reachable == 0, nil
		})
		if err != nil {
			t.Errorf("%d of %d closed worlds are still reachable", reachable, number-1)
		}
		runtime.GC()
		runtime.ReadMemStats(&heap[number/(3+earlier)])
		return nil
	}
	_, _, summary := runText(t, scenarios.Options{Worlds: worlds, Format: "junit"}, strings.Repeat(passing, 3+earlier))
	expectWords(t, summary, "15 scenarios: 15 passed")
	if each := (int64(heap[1].HeapAlloc) - int64(heap[0].HeapAlloc)) / earlier; each > mostPerWorld {
		t.Errorf("each world leaves %d KiB reachable", each>>10)
	}
}
