package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/hunt"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/explore"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/promises"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/scaffold"
	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/sim"
)

// targetFlag is the flag --target, with the steps and checks that the program adds to every target.
type targetFlag struct {
	file       string
	extensions []play.Extension
	cmd        *cobra.Command
}

// bind adds the flag to a command. It cannot be given together with any of the other flags named.
func (f *targetFlag) bind(cmd *cobra.Command, others ...string) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.file, "target", "", "a target file, which names an operator to use in place of Holdfast's")
	for _, other := range others {
		cmd.MarkFlagsMutuallyExclusive("target", other)
	}
}

func (f *targetFlag) given() bool { return f.cmd.Flags().Changed("target") }

// player loads the target.
func (f *targetFlag) player(ctx context.Context) (*play.Player, error) {
	if f.file == "" {
		return nil, errors.New("--target is empty: name a target file, such as the one that holdfast-chaos init writes")
	}
	t, err := target.Load(ctx, f.file)
	if err != nil {
		return nil, err
	}
	builtIn, err := promises.For(t)
	for _, note := range t.Notes {
		f.cmd.PrintErrln(note)
	}
	return play.NewPlayer(t, append([]play.Extension{builtIn}, f.extensions...)...), err
}

// targetSuite is a target with the scenarios to run on it.
type targetSuite struct {
	scenarios.Suite
	*explore.Explorer
	// close removes the evidence that has not been kept.
	close func() error
}

// suite loads the target, and the features at paths or else its own. The caller must close the result.
func (f *targetFlag) suite(ctx context.Context, paths []string, tags string, concurrency int) (s targetSuite, err error) {
	player, err := f.player(ctx)
	if err := errors.Join(err, checkTempDir()); err != nil {
		return s, err
	}
	if len(paths) == 0 {
		if paths = player.Target.Features; len(paths) == 0 {
			return s, fmt.Errorf("%s names no features: list their files or folders there, or on the command line", f.file)
		}
	}
	sources, err := scenarios.Read(paths...)
	if err != nil {
		return s, err
	}
	dir, remove, err := sim.TempDir("holdfast-evidence-")
	if err != nil {
		return s, err
	}
	hunt.ReduceGC()
	s.Explorer, s.close = explore.New(player, concurrency, dir), remove
	if s.Suite, err = scenarios.CompileFor(s.Explorer, sources, tags); err != nil {
		return s, errors.Join(err, remove())
	}
	return s, nil
}

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first target file and feature for a kubebuilder project",
		Long: "Write " + scaffold.TargetFile + " and " + scaffold.FeatureFile + " into the kubebuilder project in DIR, or in the current folder.\n" +
			"The feature creates, scales and deletes each of the project's samples. No file is overwritten.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			project := append(args, ".")[0]
			result, err := scaffold.Write(project)
			if err != nil {
				return err
			}
			printNextSteps(cmd.OutOrStdout(), project, result)
			return nil
		},
	}
}

func printNextSteps(out io.Writer, project string, r scaffold.Result) {
	fmt.Fprintf(out, "Wrote %s and %s.\n", filepath.Join(project, scaffold.TargetFile), filepath.Join(project, scaffold.FeatureFile))
	for _, note := range r.Notes {
		fmt.Fprintln(out, note)
	}
	fmt.Fprintf(out, "\nIn the project, build the operator, see that the scenarios pass with no fault, and hunt:\n  %s\n", r.Build)
	fmt.Fprintf(out, "  holdfast-chaos run --target %s\n  holdfast-chaos fuzz --target %[1]s --out hunt\n", scaffold.TargetFile)
}
