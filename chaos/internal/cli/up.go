package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/testbed"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// running is a simulator with an operator in it.
type running interface {
	Kubeconfig() string
	Close() error
}

func upCommand(target *targetFlag) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "up --dir DIR",
		Short: "Run a simulated cluster of three nodes with the operator, until interrupted",
		Long: "Run a simulated cluster of three nodes with the operator, until interrupted. It listens on loopback only.\n\n" +
			"DIR/kubeconfig appears once it is ready, and each volume is kept in DIR/volumes/<name of the PersistentVolume>.\n" +
			"The cluster of an earlier run in DIR is resumed.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkTempDir(); err != nil {
				return err
			}
			if dir == "" {
				return errors.New("--dir is empty: name a folder")
			}
			if err := sim.CheckDir(dir); err != nil {
				return err
			}
			start := func() (running, error) { return simworld.Start(cmd.Context(), dir, world.Setup{}) }
			if target.given() {
				player, err := target.player(cmd.Context())
				if err != nil {
					return err
				}
				start = func() (running, error) { return testbed.Up(cmd.Context(), player.Target, dir) }
			}
			w, err := start()
			if err != nil && cmd.Context().Err() != nil {
				return errInterrupted
			} else if err != nil {
				return exitError{exitIncomplete, fmt.Errorf("the cluster could not be started: %w", err)}
			}
			cmd.Printf("The cluster is up, and Ctrl-C stops it. Its kubeconfig is %s\n", w.Kubeconfig())
			<-cmd.Context().Done()
			if err := w.Close(); err != nil {
				return exitError{exitFailed, err}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "a folder for the kubeconfig, the objects, the volumes and the logs")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	target.bind(cmd)
	return cmd
}

// checkEmpty creates a folder if it is missing, and refuses one that is not empty. That includes the folder of an earlier
// run, whose results must not be overwritten.
func checkEmpty(flag, dir string) error {
	if dir == "" {
		return errors.New(flag + " is empty: name a folder")
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, 0o755)
	}
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("%s holds other files, such as %s: name a new or empty folder", dir, entries[0].Name())
	}
	return err
}
