package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/hunt"
	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

// mostFailures bounds what a hunt keeps in memory and in its report.
const mostFailures = 1000

type fuzzFlags struct {
	hunt.Options
	shard string
	json  bool
}

func fuzzCommand() *cobra.Command {
	var f fuzzFlags
	cmd := &cobra.Command{
		Use:   "fuzz --seed N (--trials N | --duration D) --out DIR",
		Short: "Compose spec changes and faults at random, and check the promises",
		Long: "Compose spec changes and faults at random, each trial in a simulator of its own, and check the promises.\n\n" +
			"DIR gets summary.json, report.html, and for each failure a shrunk feature and its evidence. Ctrl-C keeps the results so far.\n" +
			"The exit code is 0 on success, 1 if a trial failed, 2 on bad input or if no trial came to a verdict, and 130 if interrupted.\n\n" +
			"Operations: " + strings.Join(trial.Operations(), ", ") + "\nFaults: " + strings.Join(trial.Faults(), ", "),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("seed") {
				f.Seed = rand.Int64N(1e9)
			}
			if err := f.complete(); err != nil {
				return err
			}
			return fuzz(cmd.Context(), f, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&f.Seed, "seed", 0, "fixes the steps of every trial (default: a new one)")
	flags.IntVar(&f.Trials, "trials", 0, "how many trials to run, in all shards together")
	flags.DurationVar(&f.Duration, "duration", 0, "for how long to begin trials, as in 10m")
	flags.StringVar(&f.Dir, "out", "", "a new or empty folder for the results")
	flags.StringSliceVar(&f.Operations, "only", nil, "use only these operations")
	flags.StringSliceVar(&f.Faults, "faults", nil, "use only these faults, or none")
	flags.StringVar(&f.shard, "shard", "0/1", "run every Nth trial, from trial I; N/N is the same as 0/N")
	flags.IntVar(&f.Concurrency, "concurrency", hunt.DefaultConcurrency(), "how many trials run side by side")
	flags.DurationVar(&f.Patience, "timeout", 90*time.Second, "how long a cluster may take to settle")
	flags.IntVar(&f.MaxFailures, "max-failures", 10, "begin no more trials after this many failures")
	flags.DurationVar(&f.ShrinkFor, "shrink", 5*time.Minute, "how long to shrink each failure, after the trials; 0 for not at all")
	flags.IntVar(&f.Replays, "replays", 5, "how often to replay each failure, to see how well it reproduces")
	flags.BoolVar(&f.json, "json", false, "end the output with the summary as one line, for where DIR cannot be fetched")
	cmd.MarkFlagsOneRequired("trials", "duration")
	cmd.MarkFlagsMutuallyExclusive("trials", "duration")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func (f *fuzzFlags) complete() error {
	index, count, _ := strings.Cut(f.shard, "/")
	shard, indexErr := strconv.Atoi(index)
	shards, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || shard < 0 || shard > shards || shards < 1 || shards > 100_000 {
		return fmt.Errorf("--shard is %q: write I/N, with I from 0 to N and N from 1 to 100000, as in 2/8", f.shard)
	}
	f.Shard, f.Shards = shard%shards, shards
	switch {
	case f.Trials <= 0 && f.Duration <= 0:
		return errors.New("--trials or --duration must be greater than zero")
	case f.Trials > 0 && f.Share() < 1:
		return fmt.Errorf("shard %s has none of %d trials: raise --trials, which counts those of all shards", f.shard, f.Trials)
	case f.ShrinkFor < 0 || f.Replays < 0 || f.Replays > 1000:
		return errors.New("--shrink must not be negative, and --replays must be from 0 to 1000")
	}
	if err := errors.Join(f.Check(), checkLimits(f.Concurrency, f.MaxFailures, f.Patience)); err != nil {
		return err
	}
	return checkEmpty("--out", f.Dir)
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
	bar := newProgress(out)
	f.Say = bar.say
	f.Play = func(ctx context.Context, script scenarios.Script, evidenceDir string) (scenarios.Result, error) {
		return script.Run(ctx, simworld.Provider{}, evidenceDir)
	}
	f.Progress = func(s *summary.Summary) {
		if f.Trials > 0 {
			bar.show(float64(s.Trials)/float64(f.Share()), s.String())
		} else {
			bar.show(s.Seconds/f.Duration.Seconds(), s.String())
		}
	}
	bar.say(fmt.Sprintf("Seed %d, shard %d/%d, up to %d trials at once", f.Seed, f.Shard, f.Shards, f.Concurrency))
	if bar.columns() > 0 {
		f.Progress(summary.New())
	}
	results, err := hunt.Run(ctx, f.Options)
	if err != nil {
		return exitError{exitFailed, err}
	}
	bar.say(fmt.Sprintf("%s, in %.0f s and %.1f CPU-seconds a trial\nThe report is %s", results, results.Seconds, results.CPUSeconds/float64(max(1, results.Trials)), filepath.Join(f.Dir, report.Page)))
	if f.json {
		if err := json.NewEncoder(out).Encode(results); err != nil {
			return exitError{exitFailed, err}
		}
	}
	return verdict(ctx, results.Passed, results.Failed, "no trial came to a verdict: see the report")
}
