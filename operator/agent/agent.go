// Package agent is the entry point of holdfast-agent. It is public so that other programs, such as the simulator, can
// embed the agent.
package agent

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	impl "github.com/holdfast-etcd/holdfast/operator/internal/agent"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/daemon"
	"github.com/holdfast-etcd/holdfast/operator/internal/localvolume/wipe"
	"github.com/holdfast-etcd/holdfast/operator/internal/version"
)

// Main runs the agent with os.Args. It exits with status 1 on an error, and may replace the process with etcd.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	root := &cobra.Command{
		Use:           "holdfast-agent",
		Short:         "Guard an etcd member's volume",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(installCommand(), prepareCommand(), takeOverCommand(), runCommand(), keepCommand(), setAsideCommand(), backupCommand(),
		pathCommand("check", "Verify that a local volume exists and is empty", wipe.Check),
		pathCommand("wipe", "Erase what a local volume holds", wipe.Wipe))
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func installCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Put this program where the etcd container can run it",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return impl.Install(to) },
	}
	cmd.Flags().StringVar(&to, "to", "", "path of the copy")
	return require(cmd, "to")
}

func prepareCommand() *cobra.Command {
	var dir string
	var user, group int
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Give a pod's directory on a host path to the pod's user",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			// A failed chown is not fatal, since the directory may be writable anyway. If it is not, `holdfast-agent
			// run` reports that to the operator.
			if err := os.Chown(dir, user, group); err != nil {
				cmd.PrintErrln(err)
			}
		},
	}
	cmd.Flags().StringVar(&dir, "volume", "", "the pod's directory")
	cmd.Flags().IntVar(&user, "user", 0, "its new owner")
	cmd.Flags().IntVar(&group, "group", 0, "its new group")
	return require(cmd, "volume", "user", "group")
}

func runCommand() *cobra.Command {
	var o impl.Options
	cmd := &cobra.Command{
		Use:   "run [flags] -- ETCD [ETCD FLAG]...",
		Short: "Become etcd once the volume agrees with the plan, and report until then",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Etcd = args
			return impl.Run(cmd.Context(), o, cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&o.Cluster, "cluster", "", "namespace/name of the cluster")
	cmd.Flags().StringVar(&o.Member, "member", "", "name of the pod")
	cmd.Flags().StringVar(&o.Volume, "volume", "", "where the volume is mounted")
	cmd.Flags().StringVar(&o.Plan, "plan", "", "path of the plan")
	cmd.Flags().StringVar(&o.Scratch, "scratch", "", "a writable directory that lasts as long as the pod")
	cmd.Flags().StringVar(&o.Listen, "listen", "", "address on which to report")
	return require(cmd, "cluster", "member", "volume", "plan", "scratch", "listen")
}

func keepCommand() *cobra.Command {
	var d daemon.Daemon
	var etcd string
	cmd := &cobra.Command{
		Use:    "keep",
		Short:  "Purge the log and serve the probe port, for as long as etcd runs",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if d.Etcd, err = url.Parse(etcd); err != nil {
				return err
			}
			d.Log = cmd.ErrOrStderr()
			return impl.RunDaemon(d)
		},
	}
	cmd.Flags().StringVar((*string)(&d.Dir), "volume", "", "where the volume is mounted")
	cmd.Flags().StringVar(&d.Plan, "plan", "", "path of the plan")
	cmd.Flags().StringVar(&etcd, "etcd", "", "URL at which etcd serves its metrics")
	cmd.Flags().BoolVar(&d.Purge, "purge", true, "remove the segments of the log that etcd has let go of")
	return require(cmd, "volume", "plan", "etcd")
}

func pathCommand(use, short string, do func(root, path string) error) *cobra.Command {
	var root, path string
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return do(root, path) },
	}
	cmd.Flags().StringVar(&root, "root", "", "where the allowed root is mounted")
	cmd.Flags().StringVar(&path, "path", "", "the volume, relative to the root")
	return require(cmd, "root", "path")
}

func require(cmd *cobra.Command, flags ...string) *cobra.Command {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}
