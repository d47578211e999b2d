package cli

import (
	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/scenarios"
)

func stepsCommand(target *targetFlag) *cobra.Command {
	var patterns bool
	cmd := &cobra.Command{
		Use:   "steps",
		Short: "List the steps that a feature may use, with an example of each",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			steps := scenarios.Steps()
			if target.given() {
				player, err := target.player(cmd.Context())
				if err != nil {
					return err
				}
				steps = player.Steps()
			}
			cmd.Println("Any step may follow Given, When, Then or And. One that ends in a colon takes YAML between two lines of \"\"\".")
			var topic string
			for _, step := range steps {
				if step.Topic != topic {
					topic = step.Topic
					cmd.Printf("\n%s\n", topic)
				}
				cmd.Print("  ", step.Example)
				for _, need := range step.Needs {
					cmd.Print("  @needs-", string(need))
				}
				cmd.Println()
				if patterns {
					cmd.Println("     ", step.Pattern)
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&patterns, "patterns", false, "also show each step's regular expression, which has all its wordings")
	target.bind(cmd)
	return cmd
}
