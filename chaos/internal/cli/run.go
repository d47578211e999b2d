package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/hunt"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/kubeworld"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

type runFlags struct {
	scenarios.Options
	cluster kubeworld.Options
}

func runCommand(target *targetFlag) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [FILE|DIR]...",
		Short: "Run the built-in features, or your own",
		Long: "Run the built-in features, or your own, on the simulator or with --kubeconfig on a cluster that has the operator.\n\n" +
			"With no path, the built-in scenarios that such a world can never run are left out. An inconclusive scenario is run once more.\n" +
			"With --target and no path, the features are the target's. A scenario with faults is compared with its clean runs.\n" +
			"The exit code is 0 if every scenario passed, 1 if one failed, 2 on bad input or if none ran, 3 if none failed but one was\n" +
			"inconclusive or skipped or the report could not be written, and 130 if interrupted.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if target.given() {
				return runTarget(cmd.Context(), f, target, paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
			if cmd.Flags().Changed("kubeconfig") && f.cluster.Kubeconfig == "" {
				return errors.New("--kubeconfig is empty: name a file, or leave the flag out for the simulator")
			}
			if f.cluster.Kubeconfig == "" && f.cluster != (kubeworld.Options{}) {
				return errors.New("--allow-cluster-wide, --node-image and --host-ip are for a real cluster: add --kubeconfig")
			}
			return run(cmd.Context(), f, paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Tags, "tags", "", `run only scenarios with these tags, as in "@a,@b" (either), "@a && @b" (both) or "~@a" (not)`)
	// The default is more than one for each core, since a scenario spends most of its time waiting.
	flags.IntVar(&f.Concurrency, "concurrency", min(2*runtime.NumCPU(), 16), "how many scenarios run side by side")
	flags.StringVar(&f.Format, "format", "pretty", "format of standard output: "+strings.Join(scenarios.Formats(), ", "))
	flags.StringVar(&f.EvidenceDir, "evidence", "", "folder in which each failed or inconclusive run gets a folder of logs, events and objects (default: the temp dir)")
	flags.StringVar(&f.cluster.Kubeconfig, "kubeconfig", "", "run on the current context of this file; no cluster is ever picked by default")
	flags.BoolVar(&f.cluster.AllowClusterWide, "allow-cluster-wide", false, "allow steps that make classes and volumes, touch nodes, or stop the operator; for test clusters only")
	flags.StringVar(&f.cluster.NodeImage, "node-image", "", "a busybox image, run privileged on the nodes that a step touches")
	flags.StringVar(&f.cluster.HostIP, "host-ip", "", "an address of this machine that pods can reach, on which scenarios serve an object store")
	target.bind(cmd, "kubeconfig", "allow-cluster-wide", "node-image", "host-ip")
	return cmd
}

func run(ctx context.Context, f runFlags, paths []string, stdout, stderr io.Writer) error {
	suite, err := readSuite(ctx, paths, f.Tags)
	if err := errors.Join(err, f.CheckSettings(), checkTempDir()); err != nil {
		return err
	}
	hunt.ReduceGC()
	f.Worlds = simworld.Provider{}
	if f.cluster.Kubeconfig != "" {
		provider, err := kubeworld.Connect(ctx, f.cluster)
		if err != nil {
			return err
		}
		defer closeProvider(provider, stderr)
		f.Worlds = provider
	}
	suite, leftOut := suite.For(f.Worlds)
	return runSuite(ctx, f, suite, leftOut, stdout, stderr)
}

func runTarget(ctx context.Context, f runFlags, target *targetFlag, paths []string, stdout, stderr io.Writer) error {
	if err := f.CheckSettings(); err != nil {
		return err
	}
	suite, err := target.suite(ctx, paths, f.Tags, f.Concurrency)
	if err != nil {
		return err
	}
	defer suite.close() //nolint:errcheck // The folder also goes when the process ends.
	return runSuite(ctx, f, suite.Suite, "", stdout, stderr)
}

// runSuite runs the scenarios and reports them. leftOut says which others were not selected.
func runSuite(ctx context.Context, f runFlags, suite scenarios.Suite, leftOut string, stdout, stderr io.Writer) error {
	if f.EvidenceDir != "" {
		if err := os.MkdirAll(f.EvidenceDir, 0o755); err != nil {
			return err
		}
	}
	f.Output, f.Colors = stdout, wantsColors(stdout)
	results, err := suite.Run(ctx, f.Options)
	// A failure to write the report is not returned here, since Main reports failed output whatever the results.
	if err != nil && !errors.Is(err, scenarios.ErrReportLost) {
		return err
	}
	// JUnit and Cucumber output is parsed by programs, so the summary goes to standard error instead.
	if f.Format == "junit" || f.Format == "cucumber" {
		stdout = stderr
	}
	counts := scenarios.Summarize(stdout, results)
	if leftOut != "" {
		fmt.Fprint(stdout, leftOut)
	}
	return verdictOf(ctx, counts, "no scenario ran to a verdict: see the tags, and the reasons above")
}

// readSuite reads and checks the feature files, and returns early at an interrupt. Neither a file read nor the Gherkin
// parser can be cancelled, so their goroutine is then left to end with the process.
func readSuite(ctx context.Context, paths []string, tags string) (scenarios.Suite, error) {
	var suite scenarios.Suite
	done := make(chan error, 1)
	go func() {
		sources, err := readSources(paths)
		if err == nil {
			suite, err = scenarios.Compile(sources, tags)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return scenarios.Suite{}, errInterrupted
	case err := <-done:
		return suite, err
	}
}

func readSources(paths []string) ([]scenarios.Source, error) {
	if len(paths) == 0 {
		return scenarios.BuiltIn()
	}
	return scenarios.Read(paths...)
}

func closeProvider(p *kubeworld.Provider, stderr io.Writer) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := p.Close(ctx); err != nil {
		fmt.Fprintln(stderr, "the pods on the nodes were not removed:", err)
	}
}

func wantsColors(out io.Writer) bool {
	_, ok := terminal(out)
	return ok && os.Getenv("NO_COLOR") == ""
}
