package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
)

func TestBadHuntsExitWith2(t *testing.T) {
	const fuzz, valid = "fuzz --out new --trials 2 ", `{"version":1,"runs":[{"shards":1}]}`
	for _, c := range []struct{ file, args, want string }{
		{"", "fuzz --out new", "[trials duration resume target]"},
		{"", fuzz + "--duration 1m", "[trials duration]"},
		{"", fuzz + "--trials -1", "greater than zero"},
		{"", fuzz + "--out .", "holds other files"},
		{"", fuzz + "--only resise", "they are create, "},
		{"", fuzz + "--faults none,kill", "none alone"},
		{"", fuzz + "--shard 3/2", "write I/N"},
		{"", fuzz + "--shard 2/3", "has none of 2 trials"},
		{"", fuzz + "--timeout 0", "from 1s"},
		{head + "    Given 5 keys get written\n", "crashpoints f.feature", "f.feature:3: unknown step"},
		{quick, "crashpoints f.feature", "no crash point was reached"},
		{"", "report .", "summary.json: no such file"},
		{quick, "report f.feature", "is not a summary"},
		{`{"version":1,"trials":3,"runs":[{"shards":1}]}`, "report f.feature", "do not add up"},
		{`{"version":2,"trials":"many"}`, "report f.feature", "use a newer one"},
		{valid, "report f.feature f.feature", "has too"},
		{"\ufeff" + valid + "\r\n", "report f.feature", "no trial came to a verdict"},
	} {
		start(t, c.file, strings.Fields(c.args)...).expectExit(t, 2, c.want)
	}
}

// TestFixedSeeds runs a short hunt, so that every run of the tests has one.
func TestFixedSeeds(t *testing.T) {
	var dirs []string
	for seed := range 2 {
		dirs = append(dirs, filepath.Join(t.TempDir(), "out"))
		p := start(t, "", "fuzz", fmt.Sprint("--seed=", seed+1), "--trials=4", "--shrink=0", "--replays=0", "--json", "--out", dirs[seed])
		if p.expectExit(t, 0, "4 trials: ", "\n{\"version\":1,\"trials\":4,"); strings.ContainsAny(p.stdout.String(), "\r\x1b") {
			t.Errorf("a pipe got what is meant for a terminal: %q", &p.stdout)
		}
	}
	start(t, "", append([]string{"report"}, dirs...)...).expectExit(t, 0, "8 trials: ", "0 failed", "merged/report.html")
}

func TestCtrlCKeepsTheResultsOfAHunt(t *testing.T) {
	p := start(t, "", "fuzz", "--duration=1h", "--out=out")
	eventually(t, "etcd to run", func() bool { return len(p.children()) > 0 })
	require.NoError(t, p.Process.Signal(os.Interrupt))
	p.expectExit(t, 130, "0 failed")
	s, err := summary.Read(filepath.Join(p.Dir, "out"))
	require.NoError(t, err)
	if files, _ := os.ReadDir(p.temp); !s.Runs[0].Interrupted || len(files)+len(p.children()) > 0 {
		t.Errorf("got %+v, and left %v and %v behind", s.Runs, files, p.children())
	}
}

func TestCrashpointsTakesAnyFeatureAndSavesWhatFails(t *testing.T) {
	p := start(t, head+"    Given an etcd cluster \"demo\" with 1 member on 1Gi volumes\n", "crashpoints", "f.feature", "--per-run=100")
	p.expectExit(t, 0, "s (f.feature:2): ", " survived, ", "0 failed")
	p = start(t, serving+"    Then every pod was replaced\n", "crashpoints", "f.feature", "--evidence=kept")
	p.expectExit(t, 1, "FAILED with no crash", "replay it with")
	saved, _ := filepath.Glob(filepath.Join(p.Dir, "kept", "*", "replay.feature"))
	start(t, "", "run", saved[0]).expectExit(t, 1, "expected every pod to be new")
}
