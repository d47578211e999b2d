package cli

import (
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func upCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a cluster until interrupted",
		Long: "Run a cluster until interrupted. Once it is ready, its kubeconfig appears in the cluster's folder, and the line\n" +
			"that makes a shell use it is printed.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			cluster, err := f.start(ctx, cmd)
			if err != nil {
				return err
			}
			for _, variable := range variables(cluster) {
				name, value, _ := strings.Cut(variable, "=")
				cmd.Printf("export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
			}
			cmd.PrintErrln("The cluster is up, and Ctrl-C stops it.")
			<-ctx.Done()
			stop() // A second signal ends the process at once.
			return cluster.Stop()
		},
	}
	f.register(cmd.Flags())
	return cmd
}
