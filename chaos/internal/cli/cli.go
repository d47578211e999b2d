// Package cli is the commands of holdfast-chaos.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// The exit codes.
const (
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

// exitError is an error that is not about the input. Its cause may have been printed already, and is then nil.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// verdict gives every command that runs scenarios the same exit codes.
func verdict(ctx context.Context, passed, failed int, nothingRan string) error {
	switch {
	case ctx.Err() != nil:
		return exitError{exitInterrupted, errors.New("interrupted")}
	case failed > 0:
		return exitError{code: exitFailed}
	case passed == 0:
		return errors.New(nothingRan)
	}
	return nil
}

// Main returns the exit code. A first interrupt lets it clean up, and a second ends it at once.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A reader that goes away, as head does, must not end the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	scenarios.SilenceLibraries()

	root := &cobra.Command{
		Use:           "holdfast-chaos",
		Short:         "Run scenarios against the Holdfast operator",
		Version:       manager.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(runCommand(), fuzzCommand(), crashpointsCommand(), reportCommand(), stepsCommand(), upCommand())
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitBadInput, err}
	}
	if exit.cause != nil {
		fmt.Fprintln(stderr, exit.cause)
	}
	return exit.code
}
