package findings_test

import (
	"encoding/json"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// version1 is a findings.json with every field of that version.
const version1 = `{"version": 1, "target": "t.yaml", "seed": 7, "shard": 1, "shards": 2, "planned": 3, "pruned": {"why": 1}, "seconds": 9, "interrupted": false, "stopped": "why",
"findings": [{"name": "finding-1", "fault": "crash", "scenario": "s", "plans": 1, "steps": ["a"], "originalSteps": 2, "reproduced": 1, "replays": 5,
  "differences": [{"check": "different", "subject": "Pod a", "kind": "Pod", "detail": "d", "fields": [{"path": "p", "from": "1", "to": "2"}]}]}],
"plans": [{"scenario": "s", "fault": "crash", "title": "a", "outcome": "failed", "seconds": 1, "detail": "d", "finding": "finding-1"},
  {"scenario": "s", "fault": "crash", "title": "b", "outcome": "passed", "seconds": 1},
  {"scenario": "s", "fault": "crash", "title": "c", "outcome": "not reached", "seconds": 1}]}`

func report(t *testing.T) (r *findings.Report) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(version1), &r))
	return r
}

func write(t *testing.T, r *findings.Report) (read func(name string) string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, r.Write(dir))
	return func(name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(content)
	}
}

func TestTheSummaryKeepsItsFormat(t *testing.T) {
	require.JSONEq(t, version1, write(t, report(t))(findings.Summary))
}

func TestAFailureThatNoReplayShowsIsNeitherAFindingNorAPass(t *testing.T) {
	r := report(t)
	require.Equal(t, "1 finding", r.Verdict())
	require.Contains(t, write(t, r)(findings.JUnit), "<failure")

	r.Findings[0].Reproduced = 0
	require.Equal(t, "No finding; failures that no replay showed: 1", r.Verdict())
	require.True(t, r.Incomplete())
	require.Contains(t, write(t, r)(findings.JUnit), `type="inconclusive"></error>`)

	r.Findings, r.Plans = nil, r.Plans[1:]
	require.Equal(t, "No finding", r.Verdict())
	r.Plans = r.Plans[1:]
	require.Equal(t, "No finding, but the results are incomplete", r.Verdict(), "no plan has passed")
}

func TestAPageMarksTheWritesOfOnlyOneRunAndKeepsTextAsText(t *testing.T) {
	const markup = "<img src=x>\nScenario: other"
	began := time.Now().Add(-time.Minute)
	runOf := func(names ...string) *play.Run {
		run := &play.Run{Steps: []string{play.RestStep}, Actions: []int{0}, Taken: []scenarios.Taken{{Began: began}}}
		for _, name := range names {
			run.Entries = append(run.Entries, state.Entry{At: began, Author: state.Operator, Verb: state.Delete, Key: state.Key{Kind: "Pod", Name: name}})
		}
		run.Differences = []state.Difference{{Check: state.Different, Subject: markup, Detail: markup, Fields: []state.Field{{Path: markup, To: markup}}}}
		return run
	}
	r := report(t)
	r.Findings[0].Scenario, r.Target = markup, "it's $(a).yaml"
	r.Findings[0].Describe(runOf("a", "b", "b"), runOf("a", "b"))
	read := write(t, r)
	require.Equal(t, 1, strings.Count(read("finding-1.html"), `class="write only"`))
	require.NotContains(t, read("finding-1.html")+read(findings.Page)+read(findings.JUnit), "<img")
	require.Contains(t, html.UnescapeString(read("finding-1.html")), `--target='it'\''s $(a).yaml' `)
	require.NotRegexp(t, `(?m)^\s*Scenario: other`, read("finding-1.feature"))
}
