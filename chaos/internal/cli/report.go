package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR... [--out DIR]",
		Short: "Merge the results of several runs of fuzz",
		Long: "Merge the results of several runs of fuzz, such as the shards of one seed. Each is its folder, or its summary.json.\n\n" +
			huntExitCodes + " A shard that is missing makes the results incomplete.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			all := summary.New()
			for _, path := range paths {
				if _, err := os.Stat(filepath.Join(path, findings.Summary)); err == nil {
					return fmt.Errorf("%s holds a hunt in a target, and those are not merged: each shard has its own report and junit.xml", path)
				}
				one, err := summary.Read(path)
				if err != nil {
					return err
				}
				if err := all.Merge(one); err != nil {
					return fmt.Errorf("%s: %w", path, err)
				}
			}
			if err := checkEmpty("--out", out); err != nil {
				return err
			}
			err := report.Write(out, all)
			return outcome{results: all, gaps: all.Gaps(), dir: out, err: err}.print(cmd.Context(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&out, "out", "merged", "a new or empty folder for the merged results")
	return cmd
}
