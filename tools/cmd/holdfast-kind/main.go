// Command holdfast-kind manages the kind cluster that the tests run on.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/tools/internal/cluster"
)

// exitNoContainers is the exit status on a host that cannot start containers, so that CI can tell that case from a real
// failure.
const exitNoContainers = 3

func main() {
	root := &cobra.Command{Use: "holdfast-kind", Short: "Manage the kind cluster that the tests run on", SilenceUsage: true}
	root.AddCommand(
		command("up", "Create the cluster unless it exists, install the operator, and print the path of its kubeconfig", up),
		command("load", "Build the operator, and install or restart it in the cluster", (*cluster.Cluster).LoadOperator),
		command("load-etcd-3.5", "Load the releases of etcd 3.5 that the scenario tagged @versions needs", (*cluster.Cluster).LoadEtcd35),
		command("load-tests", "Rebuild the test CSI driver and the conformance suite's program in the cluster", (*cluster.Cluster).LoadTestPrograms),
		command("down", "Remove the cluster and its volumes", (*cluster.Cluster).Down),
		command("probe", "Start one container; exit with status 3 if this host can start none", (*cluster.Cluster).Probe),
	)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if errors.Is(err, cluster.ErrNoContainers) {
		os.Exit(exitNoContainers)
	} else if err != nil {
		os.Exit(1)
	}
}

func command(use, short string, run func(*cluster.Cluster, context.Context) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		c, err := cluster.Open()
		if err != nil {
			return err
		}
		return run(c, cmd.Context())
	}}
}

func up(c *cluster.Cluster, ctx context.Context) error {
	if err := c.Up(ctx); err != nil {
		return err
	}
	if err := c.LoadOperator(ctx); err != nil {
		return err
	}
	fmt.Println("export KUBECONFIG=" + c.Kubeconfig())
	return nil
}
