package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"

	impl "github.com/holdfast-etcd/holdfast/operator/internal/agent"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/store"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/transfer"
)

// volumeFlags holds the flags that all the subcommands of `holdfast-agent backup` share.
type volumeFlags struct {
	volume, path, result string
	capacity             int64
}

// volumeWork is what one subcommand does on a backup volume. It returns the snapshot that it has stored, if any.
type volumeWork func(context.Context, store.Volume) (*protocol.Snapshot, error)

func backupCommand() *cobra.Command {
	var f volumeFlags
	cmd := &cobra.Command{Use: "backup", Short: "Work on a backup volume"}
	cmd.PersistentFlags().StringVar(&f.volume, "volume", "", "where the volume is mounted")
	cmd.PersistentFlags().StringVar(&f.path, "path", "", "the snapshot, relative to the volume")
	cmd.PersistentFlags().StringVar(&f.result, "result", os.DevNull, "where to write the outcome, as JSON")
	cmd.PersistentFlags().Int64Var(&f.capacity, "capacity", 0, "the most bytes that the volume may hold; 0 leaves that to its file system")

	var need int64
	check := f.command("check", "Show that the volume takes a snapshot", func(ctx context.Context, volume store.Volume) (*protocol.Snapshot, error) {
		return nil, volume.Check(ctx, f.path, need)
	})
	check.Flags().Int64Var(&need, "need", 0, "its size in bytes")
	cmd.AddCommand(check, f.takeCommand(),
		f.command("erase", "Remove a snapshot", func(ctx context.Context, volume store.Volume) (*protocol.Snapshot, error) {
			return nil, volume.Delete(ctx, f.path)
		}),
		f.serverCommand("give", "Verify a snapshot, and serve it", transfer.Server.Serve),
		f.serverCommand("accept", "Store the snapshot that is sent", transfer.Server.Receive),
		f.serverCommand("list", "Serve a list of the snapshots", func(s transfer.Server, ctx context.Context, _ string) error { return s.List(ctx) }))
	return cmd
}

func (f *volumeFlags) takeCommand() *cobra.Command {
	var t impl.Backup
	cmd := f.command("take", "Stream a snapshot from a healthy member", func(ctx context.Context, volume store.Volume) (*protocol.Snapshot, error) {
		t.Path = f.path
		taken, err := t.Take(ctx, volume)
		return &taken, err
	})
	cmd.Flags().StringVar(&t.Cluster, "cluster", "", "namespace/name of the cluster")
	cmd.Flags().StringVar(&t.ClusterID, "cluster-id", "", "etcd's ID of the cluster")
	cmd.Flags().StringArrayVar(&t.Endpoints, "endpoint", nil, "a member's URL; may be repeated")
	cmd.Flags().StringVar(&t.Credentials, "credentials", "", "a directory with username and password")
	cmd.Flags().StringVar(&t.Certificate, "certificate", "", "a directory with tls.crt, tls.key and ca.crt")
	return cmd
}

func (f *volumeFlags) serverCommand(use, short string, serve func(transfer.Server, context.Context, string) error) *cobra.Command {
	var s transfer.Server
	cmd := f.command(use, short, func(ctx context.Context, volume store.Volume) (*protocol.Snapshot, error) {
		s.Store = volume
		return nil, serve(s, ctx, f.path)
	})
	cmd.Flags().StringVar(&s.Client, "client", "", "fingerprint of the one key that is admitted")
	cmd.Flags().StringVar(&s.Listen, "listen", "", "address of the stream")
	cmd.Flags().StringVar(&s.Probe, "probe", "", "address of the offer")
	cmd.Flags().DurationVar(&s.Idle, "idle", 0, "end after this long, once no request is under way; 0 is never")
	return require(cmd, "client", "listen", "probe")
}

// command returns a subcommand that opens the volume, does the work, and writes the result as JSON for the operator.
func (f *volumeFlags) command(use, short string, work volumeWork) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		result := protocol.JobResult{Version: protocol.Version}
		volume, err := store.OpenVolume(f.volume, f.capacity)
		if err == nil {
			result.Snapshot, err = work(cmd.Context(), volume)
		}
		if err != nil {
			// The error is cut short, because a termination message has room for only 4096 bytes.
			result.Snapshot, result.Failure = nil, protocol.Failuref(protocol.Interrupted, "%.600s", err)
			if known, ok := errors.AsType[*protocol.Failure](err); ok {
				result.Failure = known
			}
		}
		content, encodeErr := json.Marshal(result)
		return errors.Join(err, encodeErr, os.WriteFile(f.result, content, 0o600))
	}}
}
