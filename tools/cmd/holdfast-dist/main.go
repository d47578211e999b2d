// Command holdfast-dist writes the files of a release. It needs only Go.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/tools/internal/dist"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

func main() {
	var r dist.Release
	cmd := &cobra.Command{
		Use: "holdfast-dist GOOS/GOARCH...", Short: "Write the archives, the images, the chart and install.yaml", Args: cobra.MinimumNArgs(1), SilenceUsage: true,
		RunE: func(cmd *cobra.Command, platforms []string) (err error) {
			if r.Root, err = shell.Root(); err != nil {
				return err
			}
			r.Platforms = platforms
			return r.Write(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&r.Version, "version", "dev", "dev, or a version such as v1.2.3")
	cmd.Flags().StringVar(&r.Dir, "output", "dist", "the folder for the files")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := cmd.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}
