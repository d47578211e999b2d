package agent

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
)

func takeOverCommand() *cobra.Command {
	var mount, from, to string
	var user, group int
	cmd := &cobra.Command{
		Use:   "take-over",
		Short: "Give the data of an older operator's pod to the pod's user",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := os.OpenRoot(mount)
			if err != nil {
				return err
			}
			defer root.Close()
			if err := datadir.MoveToMemberDir(root, from, to); err != nil {
				return err
			}
			// A failed chown is not fatal, since the files may be writable anyway. If they are not, `holdfast-agent
			// run` reports that to the operator.
			if err := datadir.Chown(root, to, user, group); err != nil {
				cmd.PrintErrln(err)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&mount, "volume", "", "where the whole volume is mounted")
	cmd.Flags().StringVar(&from, "from", "", "the old data directory, relative to it")
	cmd.Flags().StringVar(&to, "to", "", "the pod's directory, relative to it")
	cmd.Flags().IntVar(&user, "user", 0, "the new owner")
	cmd.Flags().IntVar(&group, "group", 0, "the new group")
	return require(cmd, "volume", "from", "to", "user", "group")
}
