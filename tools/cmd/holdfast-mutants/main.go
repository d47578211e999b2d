// Command holdfast-mutants plants one bug at a time, and fails unless holdfast-chaos catches each.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/tools/internal/mutants"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

func main() {
	var o mutants.Options
	cmd := &cobra.Command{
		Use: "holdfast-mutants [NAME]...", Short: "Plant one bug at a time, and see that it is caught", SilenceUsage: true,
		RunE: func(cmd *cobra.Command, names []string) error { return run(cmd.Context(), o, names, cmd.OutOrStdout()) },
	}
	cmd.Flags().IntVar(&o.Seed, "seed", 1, "the seed of fuzz")
	cmd.Flags().IntVar(&o.Trials, "trials", 300, "how many trials a mutant must get through to survive")
	cmd.Flags().BoolVar(&o.Whole, "whole", false, "fuzz with every operation and fault, which takes more trials")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := cmd.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func run(ctx context.Context, o mutants.Options, names []string, out io.Writer) (err error) {
	if o.Root, err = shell.Root(); err != nil {
		return err
	}
	o.Dir = filepath.Join(o.Root, "dist", "mutants")
	chosen := mutants.All()
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(m mutants.Mutant) bool { return m.Name == name }) {
			return fmt.Errorf("there is no mutant %q: see tools/internal/mutants/list.go", name)
		}
	}
	chosen = slices.DeleteFunc(chosen, func(m mutants.Mutant) bool { return len(names) > 0 && !slices.Contains(names, m.Name) })
	// One that no longer applies shows before anything is built.
	for _, m := range chosen {
		_, applyErr := m.Apply(o.Root)
		err = errors.Join(err, applyErr)
	}
	if err != nil {
		return err
	}
	caught, searched := 0, 0
	for _, m := range chosen {
		fmt.Fprintf(out, "%s: %s\n", m.Name, m.Bug)
		catch, failed := m.Try(ctx, o)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err = errors.Join(err, failed); failed != nil {
			fmt.Fprintln(out, "    NOT CAUGHT:", failed)
			continue
		}
		if caught++; m.Hunt[0] != "run" {
			searched++
		}
		soon := fmt.Sprintf("%.0f s", catch.After.Seconds())
		if catch.Trial > 0 {
			soon += fmt.Sprintf(", within %d trials", catch.Trial)
		}
		fmt.Fprintf(out, "    caught by %s in %s\n    %s\n", catch.By, soon, catch.Sign)
	}
	fmt.Fprintf(out, "%d of %d mutants were caught, %d of them by fuzz or crashpoints\n", caught, len(chosen), searched)
	return err
}
