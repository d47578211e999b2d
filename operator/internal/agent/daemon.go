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

// probesFD is where the keeper's process finds the listener of the probe port.
const probesFD = 3

// startDaemon starts `holdfast-agent keep`, so that etcd can be the container's own process, with its signals and its
// exit code. Should the keeper die, the liveness probe fails.
func (a *agent) startDaemon() error {
	// A stored pod may give the probe port to etcd itself, and meets this agent if its image's tag has moved.
	if _, port, _ := net.SplitHostPort(a.Listen); strings.HasSuffix(a.etcdFlag("listen-metrics-urls"), ":"+port) {
		return nil
	}
	listener, err := net.Listen("tcp", a.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	probes, err := listener.(*net.TCPListener).File()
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
	// A user who says how many segments to keep gets just that.
	purge := a.etcdFlag("max-wals") == ""
	cmd := exec.Command(os.Args[0], "keep", "--volume="+a.Volume, "--plan="+a.Plan, "--etcd="+a.etcdFlag("listen-metrics-urls"), fmt.Sprint("--purge=", purge))
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = ended, os.Stderr, []*os.File{probes}
	if err := cmd.Start(); err != nil {
		return err
	}
	// The copy survives the exec, so the keeper's input ends when etcd does.
	_, err = syscall.Dup(int(running.Fd()))
	return err
}

// RunDaemon is the keeper's process. It returns when etcd has ended.
func RunDaemon(k daemon.Daemon) error {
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
	return k.Run(running, probes)
}
