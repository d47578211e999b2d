// Package cli implements the commands of holdfast-chaos.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// These are the exit codes that all commands share.
const (
	exitFailed   = 1
	exitBadInput = 2
	// exitIncomplete is for a command in which nothing failed, but which did not prove all that it was asked to.
	exitIncomplete  = 3
	exitInterrupted = 130
)

var errInterrupted = exitError{exitInterrupted, errors.New("interrupted")}

// exitError is an error with its own exit code, for anything other than bad input. Its cause is nil if the message has
// been printed already.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// verdict turns the numbers of passed and failed scenarios into the error that decides the exit code, so that all
// commands use the same codes. nothingRan is the error message for when both numbers are zero.
func verdict(ctx context.Context, passed, failed int, nothingRan string) error {
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case failed > 0:
		return exitError{code: exitFailed}
	case passed == 0:
		return errors.New(nothingRan)
	}
	return nil
}

// verdictOf is like verdict, for a command that also must not succeed if anything was inconclusive or skipped.
func verdictOf(ctx context.Context, counts map[scenarios.Outcome]int, nothingRan string) error {
	passed, failed := counts[scenarios.Passed], counts[scenarios.Failed]
	inconclusive, skipped := counts[scenarios.Inconclusive], counts[scenarios.Skipped]
	if ctx.Err() == nil && failed == 0 && (inconclusive > 0 || skipped > 0 && passed > 0) {
		return exitError{exitIncomplete, fmt.Errorf("nothing failed, but not everything passed: %d inconclusive, %d skipped", inconclusive, skipped)}
	}
	return verdict(ctx, passed, failed, nothingRan)
}

// checkTempDir returns an error unless a folder can be created in the temp dir, which every simulator needs to do.
func checkTempDir() error {
	dir, err := os.MkdirTemp("", "holdfast-check-")
	if err == nil {
		err = os.Remove(dir)
	}
	if err != nil {
		return fmt.Errorf("the temp dir %s cannot be used: set TMPDIR to a folder that exists and may be written to (%w)", os.TempDir(), err)
	}
	return nil
}

// Main runs the command line and returns its exit code. After a first interrupt it cleans up, and a second ends it at once.
// The extensions add steps and checks to every target.
func Main(args []string, stdout, stderr io.Writer, extensions ...play.Extension) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	// Catch SIGPIPE, so that a closed output pipe (as with `| head`) does not kill the process before it has cleaned
	// up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	scenarios.SilenceLibraries()

	root := &cobra.Command{
		Use:           "holdfast-chaos",
		Short:         "Run scenarios against the Holdfast operator, or with --target against any other, and hunt for bugs",
		Version:       manager.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range []func(*targetFlag) *cobra.Command{runCommand, fuzzCommand, crashpointsCommand, stepsCommand, upCommand} {
		root.AddCommand(command(&targetFlag{extensions: extensions}))
	}
	root.AddCommand(reportCommand(), initCommand())
	root.SetArgs(append([]string{}, args...))
	out, errOut := &output{Writer: stdout}, &output{Writer: stderr}
	root.SetOut(out)
	root.SetErr(errOut)
	err := root.ExecuteContext(ctx)
	exit, ok := errors.AsType[exitError](err)
	if !ok && err != nil {
		exit = exitError{exitBadInput, err}
	}
	if lost := cmp.Or(out.failure(), errOut.failure()); lost != nil {
		// If the command succeeded, or only returned this same write error, exit as incomplete and not as bad input.
		if err == nil || exit.code == exitBadInput && errors.Is(err, lost) {
			exit = exitError{code: exitIncomplete}
		}
		exit.cause = errors.Join(exit.cause, fmt.Errorf("the output could not be written: %w", lost))
	}
	if exit.cause != nil {
		fmt.Fprintln(stderr, exit.cause)
	}
	return exit.code
}
