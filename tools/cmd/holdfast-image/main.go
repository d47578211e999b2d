// Command holdfast-image builds the operator's image without a Docker daemon.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

type flags struct {
	push, output, arch, version string
	chaos                       bool
}

func main() {
	var f flags
	cmd := &cobra.Command{
		Use: "holdfast-image", Short: "Build the image of the manager and the agent", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), f, cmd.OutOrStdout()) },
	}
	cmd.Flags().StringVar(&f.push, "push", "", "push to this repository:tag, and write no archive")
	cmd.Flags().StringVar(&f.output, "output", "holdfast-image.tar", "the archive, which holds "+image.OperatorName)
	cmd.Flags().StringVar(&f.arch, "arch", runtime.GOARCH, "the image's architecture")
	cmd.Flags().StringVar(&f.version, "version", "", "the version that the programs report")
	cmd.Flags().BoolVar(&f.chaos, "chaos", false, "build "+image.ChaosName+" instead")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := cmd.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func run(ctx context.Context, f flags, out io.Writer) error {
	if _, err := image.ParseTag(f.push); f.push != "" && err != nil {
		return err
	}
	root, err := shell.Root()
	if err != nil {
		return err
	}
	name, programs := image.OperatorName, image.Operator(root, f.arch, f.version)
	if f.chaos {
		name, programs.Packages = image.ChaosName, []string{"chaos/cmd/holdfast-chaos"}
	}
	img, err := programs.Build(ctx)
	if err != nil {
		return err
	}
	digest, err := img.Digest()
	if err != nil {
		return err
	}
	where := f.push
	if f.push != "" {
		err = image.Push(ctx, f.push, img)
	} else {
		where, err = f.output+" holds "+name, image.Set{name: img}.Save(f.output)
	}
	if err == nil {
		fmt.Fprintf(out, "%s@%s\n", where, digest)
	}
	return err
}
