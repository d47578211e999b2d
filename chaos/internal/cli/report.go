package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/report"
	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR... [--out DIR]",
		Short: "Merge the results of several runs of fuzz",
		Long: "Merge the results of several runs of fuzz, such as the shards of one seed. Each is its folder, or its summary.json.\n\n" +
			"The exit code is that of one run with all these trials.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			all := summary.New()
			for _, path := range paths {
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
			if err := report.Write(out, all); err != nil {
				return exitError{exitFailed, err}
			}
			for _, gap := range all.Gaps() {
				cmd.Println(gap)
			}
			cmd.Printf("%s\nThe report is %s\n", all, filepath.Join(out, report.Page))
			return verdict(cmd.Context(), all.Passed, all.Failed, "no trial came to a verdict: see the report")
		},
	}
	cmd.Flags().StringVar(&out, "out", "merged", "a new or empty folder for the merged results")
	return cmd
}
