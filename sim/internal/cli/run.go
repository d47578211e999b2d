package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

func runCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "run [FLAGS] -- COMMAND [ARGS...]",
		Short: "Run a command against a cluster, and return its exit code",
		Long: "Start a cluster, run a command with KUBECONFIG set to it, and stop the cluster. USE_EXISTING_CLUSTER is set too,\n" +
			"so an envtest suite needs no change.\n\n" +
			"The exit code is the command's. It is 125 if the cluster fails, 126 if the command cannot be run, and 127 if it is\nnot found.",
		Example: "  holdfast-sim run --idle-images -- helm install demo ./chart --wait\n  holdfast-sim run --bare -- go test ./...",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a command to run, after --")
			}
			signals := make(chan os.Signal, 1)
			signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer signal.Stop(signals)
			cluster, err := f.start(cmd.Context(), cmd)
			if err != nil {
				return err
			}
			outcome := execute(cmd, args, variables(cluster), signals)
			if err := cluster.Stop(); outcome == nil {
				return err
			} else if err != nil {
				cmd.PrintErrln("holdfast-sim:", err)
			}
			return outcome
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// otherClusters matches the variables that would lead a client to another cluster than its kubeconfig's.
var otherClusters = regexp.MustCompile(`^(KUBERNETES_(MASTER|SERVICE_HOST|SERVICE_PORT)|HELM_KUBE[A-Z_]+)=`)

// execute runs a command to its end, and passes signals on to it. It returns an exitError unless the command succeeds.
func execute(cmd *cobra.Command, args, env []string, signals <-chan os.Signal) error {
	child := exec.Command(args[0], args[1:]...)
	child.Env = slices.Concat(slices.DeleteFunc(os.Environ(), otherClusters.MatchString), env, []string{"USE_EXISTING_CLUSTER=true"})
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if len(signals) > 0 {
		return exitError{code: 128 + int((<-signals).(syscall.Signal))}
	}
	if err := child.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitError{exitNotFound, err}
	} else if err != nil {
		return exitError{exitCannotRun, err}
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	for {
		select {
		case sig := <-signals:
			// A terminal sends Ctrl-C to the command itself, and many take a second one as an order to skip their clean-up.
			if sig != syscall.SIGINT || !inForeground() {
				_ = child.Process.Signal(sig) // It fails only if the command has just exited.
			}
		case err := <-exited:
			exit, failed := errors.AsType[*exec.ExitError](err)
			if !failed {
				return err
			}
			if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
				return exitError{code: 128 + int(status.Signal())}
			}
			return exitError{code: exit.ExitCode()}
		}
	}
}

// inForeground reports whether this process, and so its command, gets the signals of a terminal's keys.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
