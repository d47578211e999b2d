package agent

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/bytesize"
)

// setAsideCommand returns `holdfast-agent set-aside`, which lists or erases the old etcd data that the agent has moved
// aside on a volume. People run it through `kubectl exec`, because etcd's image has no shell.
func setAsideCommand() *cobra.Command {
	var dir, erase string
	cmd := &cobra.Command{
		Use:   "set-aside",
		Short: "List the folders of set-aside data, or erase one",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("erase") {
				return datadir.Dir(dir).EraseAside(erase)
			}
			folders, err := datadir.Dir(dir).ListAside()
			for _, folder := range folders {
				fmt.Fprintf(cmd.OutOrStdout(), "%s\t%s\n", folder.Name, bytesize.Format(folder.Bytes))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "volume", "/var/lib/etcd", "where the volume is mounted")
	cmd.Flags().StringVar(&erase, "erase", "", "erase this `folder` for good")
	return cmd
}
