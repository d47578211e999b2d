// Package cli is the command holdfast-sim.
package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// These are the exit codes of the command itself. They are those of env and timeout, which a command seldom has.
const (
	exitOwnFailure = 125
	exitCannotRun  = 126
	exitNotFound   = 127
)

// Version is set when a release is built.
var Version string

// exitError ends the program with a code. Its cause may be nil.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// Main runs the command, and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "holdfast-sim",
		Short:         "Run a simulated Kubernetes cluster, with pods and volumes, on loopback",
		Version:       Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(upCommand(), runCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.Execute()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitOwnFailure, err}
	}
	if exit.cause != nil {
		fmt.Fprintln(stderr, "holdfast-sim:", exit.cause)
	}
	return exit.code
}
