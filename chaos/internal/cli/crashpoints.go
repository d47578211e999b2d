package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/crashpoints"
	"github.com/holdfast-etcd/holdfast/chaos/internal/hunt"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/explore"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

type crashFlags struct {
	crashpoints.Explorer
	tags, evidence string
	stepTimeout    time.Duration
}

func crashpointsCommand(target *targetFlag) *cobra.Command {
	var f crashFlags
	cmd := &cobra.Command{
		Use:   "crashpoints [FILE|DIR]...",
		Short: "Rerun scenarios with a crash of the operator before and after each of its writes",
		Long: "Record the operator's writes to Kubernetes and to etcd in each scenario, and rerun it with a crash before and after each.\n" +
			"With no file, the scenarios are the built-in ones tagged @crashpoints. A point that a rerun did not reach is listed, and is no failure.\n\n" +
			"A run that is inconclusive is run once more, alone. The exit codes are those of run.\n\n" +
			"With --target, this is fuzz --faults crash: a crash after each write that changes something, in the target's features.\n" +
			"The report goes to a new folder in --evidence.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if target.given() {
				return f.crashTarget(cmd, target, paths)
			}
			if len(paths) == 0 && f.tags == "" {
				f.tags = "@crashpoints"
			}
			if f.PerRun < 1 {
				return errors.New("--per-run must be greater than zero")
			}
			suite, err := readSuite(cmd.Context(), paths, f.tags)
			err = errors.Join(err, checkLimits(f.Concurrency, f.MaxFailures, f.stepTimeout), checkTempDir())
			if err == nil && f.evidence != "" {
				err = os.MkdirAll(f.evidence, 0o755)
			}
			if err != nil {
				return err
			}
			return crashEach(cmd.Context(), f, suite, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.tags, "tags", "", "take only scenarios with these tags, written as for run")
	flags.IntVar(&f.Concurrency, "concurrency", hunt.DefaultConcurrency(), "how many reruns run side by side")
	flags.IntVar(&f.PerRun, "per-run", 1, "how many crashes one rerun has; more is faster, and says less of which one did harm")
	flags.DurationVar(&f.stepTimeout, "timeout", 2*time.Minute, "how long a step may wait")
	flags.IntVar(&f.MaxFailures, "max-failures", 10, "begin no more reruns after this many failures")
	flags.StringVar(&f.evidence, "evidence", "", "folder in which each failed or inconclusive run gets a folder with its feature, logs, events and objects (default: the temp dir)")
	target.bind(cmd, "per-run")
	return cmd
}

func (f *crashFlags) crashTarget(cmd *cobra.Command, target *targetFlag, paths []string) error {
	if err := checkLimits(f.Concurrency, f.MaxFailures, f.stepTimeout); err != nil {
		return err
	}
	h := targetHunt{target: target, paths: paths, tags: f.tags, parent: f.evidence, concurrency: f.Concurrency, HuntOptions: explore.HuntOptions{
		Faults: []plan.Fault{plan.Crash}, Shards: 1, MaxFindings: f.MaxFailures, Shrink: defaultShrink, Replays: defaultReplays,
	}}
	if cmd.Flags().Changed("timeout") {
		h.timeout = f.stepTimeout
	}
	return h.run(cmd.Context(), cmd.OutOrStdout())
}

// tally counts the planned crashes of the operator that a scenario survived or never reached, and the scenario runs
// that did not pass.
type tally struct{ survived, unreached, failed, inconclusive, skipped int }

func crashEach(ctx context.Context, f crashFlags, suite scenarios.Suite, out io.Writer) error {
	suite, leftOut := suite.For(simworld.Provider{})
	scripts := suite.Scripts()
	hunt.ReduceGC()
	display := newProgress(out)
	f.Play = func(ctx context.Context, script scenarios.Script) (scenarios.Result, error) {
		return script.Run(ctx, simworld.Provider{}, f.evidence)
	}
	var total tally
	for i, script := range scripts {
		if ctx.Err() != nil || f.Done() {
			break
		}
		script.Steps = append([]string{fmt.Sprintf("a step waits at most %d seconds", int(f.stepTimeout.Seconds()))}, script.Steps...)
		f.Progress = func(tried, points int) {
			display.show((float64(i)+float64(tried)/float64(points))/float64(len(scripts)), fmt.Sprintf("%s: %d of %d points", script.Name, tried, points))
		}
		found, err := f.Explore(ctx, script)
		if err != nil {
			return err
		}
		if ctx.Err() == nil || found.Recording.Outcome != scenarios.Skipped {
			total.print(display, script, found)
		}
	}
	display.log(fmt.Sprintf("Crash points: %d survived, %d not reached. Runs: %d failed, %d inconclusive, %d skipped",
		total.survived, total.unreached, total.failed, total.inconclusive, total.skipped))
	if leftOut != "" {
		display.log(strings.TrimSpace(leftOut))
	}
	counts := map[scenarios.Outcome]int{
		scenarios.Passed: total.survived, scenarios.Failed: total.failed, scenarios.Inconclusive: total.inconclusive, scenarios.Skipped: total.skipped,
	}
	return verdictOf(ctx, counts, "no crash point was reached: see the tags, and the reasons above")
}

func (t *tally) print(display *progress, script scenarios.Script, found crashpoints.Findings) {
	title := fmt.Sprintf("%s (%s:%d)", script.Name, script.File, script.Line)
	if found.Recording.Outcome == scenarios.Passed {
		title += fmt.Sprintf(": %d writes; of their %d points, %d survived, %d not reached, %d as in an earlier scenario",
			found.Writes, 2*found.Writes, found.Survived, len(found.Unreached), found.Shared)
	}
	display.log(title)
	if found.Recording.Outcome != scenarios.Passed || found.Recording.First != nil {
		t.printRerun(display, crashpoints.Rerun{Script: script, Result: found.Recording})
	}
	t.survived, t.unreached = t.survived+found.Survived, t.unreached+len(found.Unreached)
	for _, p := range found.Unreached {
		display.log(strings.TrimSuffix(fmt.Sprintf("  not reached: %s (%s)", p, p.Object), " ()"))
	}
	for _, rerun := range found.Others {
		t.printRerun(display, rerun)
	}
}

func (t *tally) printRerun(display *progress, rerun crashpoints.Rerun) {
	with := "no crash"
	if len(rerun.Points) > 0 {
		with = "a crash " + strings.Trim(fmt.Sprint(rerun.Points), "[]")
	}
	display.log(fmt.Sprintf("  %s with %s\n    %s", strings.ToUpper(string(rerun.Outcome)), with, strings.ReplaceAll(rerun.Explain(), "\n", "\n    ")))
	switch rerun.Outcome {
	case scenarios.Inconclusive:
		t.inconclusive++
	case scenarios.Failed:
		t.failed++
	case scenarios.Skipped:
		t.skipped++
	}
	if rerun.Evidence == "" {
		return
	}
	// A failure to save the feature file is only logged. It cannot change the exit code, since only a run that did not
	// pass has an evidence folder.
	path := filepath.Join(rerun.Evidence, "replay.feature")
	remark := "Found by holdfast-chaos crashpoints: " + cmp.Or(rerun.Cause, string(rerun.Outcome))
	if err := os.WriteFile(path, rerun.Script.Feature(remark), 0o644); err != nil {
		display.log("    its feature could not be saved: " + err.Error())
	} else {
		display.log("    replay it with: holdfast-chaos run " + path)
	}
}
