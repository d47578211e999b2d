package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/hunt"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/explore"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

const (
	// mostFailures is the largest value of --max-failures. It bounds what fuzz keeps in memory and in its report.
	mostFailures                  = 1000
	defaultShrink, defaultReplays = 5 * time.Minute, 5
	huntExitCodes                 = "The exit code is 0 if every planned trial passed, 1 if a trial failed, 2 on bad input or if no trial came to a verdict,\n" +
		"3 if none failed but the results are incomplete or could not be written, and 130 if interrupted."
)

type fuzzFlags struct {
	hunt.Options
	shard, tags  string
	json, resume bool
}

func fuzzCommand(target *targetFlag) *cobra.Command {
	var f fuzzFlags
	cmd := &cobra.Command{
		Use:   "fuzz [--seed N] (--trials N | --duration D | --resume | --target FILE) --out DIR",
		Short: "Hunt for bugs by running scenarios with faults",
		Long: "With --target, run the target's features, or those given, with no fault, and then once for each plan: one fault at one\n" +
			"place. Every plan is tried unless --trials or --duration is given. DIR gets report.html, junit.xml, findings.json, and for\n" +
			"each finding a shrunk feature and a page. The faults are: " + strings.Trim(fmt.Sprint(plan.Faults()), "[]") + "\n\n" +
			"Without it, compose spec changes and faults for the Holdfast operator at random, each trial in a simulator of its own, and\n" +
			"check the promises. DIR gets summary.json, report.html, and for each failure a shrunk feature and its evidence. Ctrl-C keeps\n" +
			"the results so far, and --resume goes on from them.\n" +
			"Operations: " + strings.Join(trial.Operations(), ", ") + "\nFaults: " + strings.Join(trial.Faults(), ", ") + "\n\n" + huntExitCodes,
		Example: "  holdfast-chaos fuzz --duration 10m --out hunt\n  holdfast-chaos fuzz --target holdfast-chaos.yaml --out hunt [FILE|DIR]...",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if !cmd.Flags().Changed("seed") {
				f.Seed = rand.Int64N(1e9)
			}
			if target.given() {
				return f.fuzzTarget(cmd, target, paths)
			}
			if err := f.checkOwn(cmd, paths); err != nil {
				return err
			}
			f.Program = manager.Version()
			lock, err := f.open(cmd.Flags().Changed)
			if err != nil {
				return err
			}
			defer lock.Close()
			return fuzz(cmd.Context(), f, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&f.Seed, "seed", 0, "fixes the steps of every trial (default: a new one)")
	flags.IntVar(&f.Trials, "trials", 0, "how many trials to run, in all shards together")
	flags.DurationVar(&f.Duration, "duration", 0, "for how long to begin trials, as in 10m")
	flags.StringVar(&f.Dir, "out", "", "a new or empty folder for the results")
	flags.BoolVar(&f.resume, "resume", false, "go on with the hunt in --out, which was killed or interrupted")
	flags.StringSliceVar(&f.Operations, "only", nil, "use only these operations")
	flags.StringSliceVar(&f.Faults, "faults", nil, "use only these faults, or none")
	flags.StringVar(&f.shard, "shard", "0/1", "run every Nth trial, from trial I; N/N is the same as 0/N")
	flags.IntVar(&f.Concurrency, "concurrency", hunt.DefaultConcurrency(), "how many trials run side by side")
	flags.DurationVar(&f.StepTimeout, "timeout", 90*time.Second, "how long a cluster may take to settle; a target has its own default")
	flags.IntVar(&f.MaxFailures, "max-failures", 10, "begin no more trials after this many failures, or with --target this many findings")
	flags.DurationVar(&f.ShrinkFor, "shrink", defaultShrink, "how long to shrink each failure, after the trials; 0 for not at all")
	flags.IntVar(&f.Replays, "replays", defaultReplays, "how often to replay each failure, to see how well it reproduces")
	flags.BoolVar(&f.json, "json", false, "end the output with the summary as one line, for where DIR cannot be fetched")
	flags.StringVar(&f.tags, "tags", "", "with --target, take only scenarios with these tags, written as for run")
	target.bind(cmd, "only", "resume")
	cmd.MarkFlagsOneRequired("trials", "duration", "resume", "target")
	cmd.MarkFlagsMutuallyExclusive("trials", "duration")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

// checkOwn refuses what is only for a target.
func (f *fuzzFlags) checkOwn(cmd *cobra.Command, paths []string) error {
	if cmd.Flags().Changed("tags") {
		return errors.New("--tags needs --target: without one, fuzz composes its own scenarios")
	}
	return cobra.NoArgs(cmd, paths)
}

func (f *fuzzFlags) fuzzTarget(cmd *cobra.Command, target *targetFlag, paths []string) error {
	given := cmd.Flags().Changed
	faults, err := targetFaults(f.Faults)
	switch {
	case given("trials") && f.Trials <= 0 || given("duration") && f.Duration <= 0:
		err = errors.New("--trials or --duration must be greater than zero")
	case f.Dir == "":
		err = errors.New("--out is empty: name a folder")
	}
	if err := errors.Join(err, f.parseShard(), f.checkStudy(), checkLimits(f.Concurrency, f.MaxFailures, f.StepTimeout)); err != nil {
		return err
	}
	h := targetHunt{target: target, paths: paths, tags: f.tags, dir: f.Dir, concurrency: f.Concurrency, json: f.json, HuntOptions: explore.HuntOptions{
		Faults: faults, Seed: f.Seed, Plans: f.Trials, Duration: f.Duration, Shard: f.Shard, Shards: f.Shards,
		MaxFindings: f.MaxFailures, Shrink: f.ShrinkFor, Replays: f.Replays,
	}}
	if given("timeout") {
		h.timeout = f.StepTimeout
	}
	return h.run(cmd.Context(), cmd.OutOrStdout())
}

func (f *fuzzFlags) parseShard() error {
	index, count, _ := strings.Cut(f.shard, "/")
	shard, indexErr := strconv.Atoi(index)
	shards, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || shard < 0 || shard > shards || shards < 1 || shards > 100_000 {
		return fmt.Errorf("--shard is %q: write I/N, with I from 0 to N and N from 1 to 100000, as in 2/8", f.shard)
	}
	f.Shard, f.Shards = shard%shards, shards
	return nil
}

func (f *fuzzFlags) check() error {
	switch {
	case f.Trials <= 0 && f.Duration <= 0:
		return errors.New("--trials or --duration must be greater than zero")
	case f.Trials > 0 && f.Share(f.Trials) < 1:
		return fmt.Errorf("shard %s has none of %d trials: raise --trials, which counts those of all shards", f.shard, f.Trials)
	}
	return errors.Join(f.checkStudy(), f.Check(), checkLimits(f.Concurrency, f.MaxFailures, f.StepTimeout))
}

func (f *fuzzFlags) checkStudy() error {
	if f.ShrinkFor < 0 || f.Replays < 0 || f.Replays > 1000 {
		return errors.New("--shrink must not be negative, and --replays must be from 0 to 1000")
	}
	return nil
}

func checkLimits(concurrency, maxFailures int, timeout time.Duration) error {
	if timeout < time.Second || timeout > time.Hour {
		return errors.New("--timeout must be from 1s to 1h")
	}
	if concurrency < 1 || concurrency > scenarios.MaxConcurrency {
		return fmt.Errorf("the concurrency must be from 1 to %d", scenarios.MaxConcurrency)
	}
	if maxFailures < 1 || maxFailures > mostFailures {
		return fmt.Errorf("--max-failures must be from 1 to %d", mostFailures)
	}
	return nil
}

func fuzz(ctx context.Context, f fuzzFlags, out io.Writer) error {
	// Point TMPDIR, where the simulators keep their files, at a scratch folder that the next run of fuzz will find and
	// remove if this process is killed.
	temp := os.TempDir()
	scratch, removeScratch, err := hunt.Scratch(temp)
	if err != nil {
		return err
	}
	if err := os.Setenv("TMPDIR", scratch); err != nil {
		return errors.Join(err, removeScratch())
	}
	display := newProgress(out)
	f.Log = display.log
	f.Play = func(ctx context.Context, script scenarios.Script, evidenceDir string) (scenarios.Result, error) {
		return script.Run(ctx, simworld.Provider{}, evidenceDir)
	}
	f.ShowProgress = func(s *summary.Summary) {
		if f.Trials > 0 {
			display.show(float64(s.Trials)/float64(f.Share(f.Trials)), s.String())
		} else {
			display.show(s.Seconds/f.Duration.Seconds(), s.String())
		}
	}
	display.log(fmt.Sprintf("Seed %d, shard %d/%d, up to %d trials at once", f.Seed, f.Shard, f.Shards, f.Concurrency))
	if f.Earlier != nil {
		display.log("Resuming after " + f.Earlier.String())
	}
	if display.bar != nil {
		f.ShowProgress(cmp.Or(f.Earlier, summary.New()))
	}
	results, err := hunt.Run(ctx, f.Options)
	if err := errors.Join(removeScratch(), os.Setenv("TMPDIR", temp)); err != nil {
		display.log(fmt.Sprint("Temporary files are left, until the next hunt: ", err))
	}
	display.log(fmt.Sprintf("The trials took %.0f s, and %.1f CPU-seconds each.", results.Seconds, results.CPUSeconds/float64(max(1, results.Trials))))
	return outcome{results: results, gaps: results.OwnGaps(), dir: f.Dir, json: f.json, err: err}.print(ctx, out)
}
