package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/daemon"
)

// probesFD is the file descriptor on which the daemon inherits the listener of the probe port.
const probesFD = 3

// etcdServesProbes reports whether the pod's spec gives the probe port to etcd itself. An older spec does that, and can
// still run this agent if its image tag now points to a newer image.
func (a *agent) etcdServesProbes() bool {
	_, port, _ := net.SplitHostPort(a.Listen)
	return strings.HasSuffix(a.etcdFlag("listen-metrics-urls"), ":"+port)
}

// startDaemon starts `holdfast-agent keep` as a second process, so that etcd can be the container's main process, with
// its signals and its exit code. If the daemon dies, the liveness probe fails.
func (a *agent) startDaemon() error {
	if a.etcdServesProbes() {
		a.reporter.close()
		return nil
	}
	probes, err := a.reporter.handOver()
	if err != nil {
		return err
	}
	defer probes.Close()
	ended, running, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ended.Close()
	defer running.Close()
	// If the user has set --max-wals, purging WAL segments is left to etcd, so that exactly that many are kept.
	purge := a.etcdFlag("max-wals") == ""
	cmd := exec.Command(os.Args[0], "keep", "--volume="+a.Volume, "--plan="+a.Plan, "--etcd="+a.etcdFlag("listen-metrics-urls"), fmt.Sprint("--purge=", purge))
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = ended, os.Stderr, []*os.File{probes}
	if err := cmd.Start(); err != nil {
		return err
	}
	// The duplicate of the pipe survives the exec into etcd, so the daemon's standard input closes when etcd exits.
	_, err = syscall.Dup(int(running.Fd()))
	return err
}

// RunDaemon is the main function of the daemon's process. It returns when etcd has exited.
func RunDaemon(d daemon.Daemon) error {
	probes, err := net.FileListener(os.NewFile(probesFD, "probes"))
	if err != nil {
		return errors.Join(errors.New("only `holdfast-agent run` can start this command"), err)
	}
	running, ended := context.WithCancel(context.Background())
	defer ended()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		ended()
	}()
	return d.Run(running, probes)
}
