// Package etcdctl runs etcd's own etcdctl, which the kubectl plugin has linked in. etcdctl reads os.Args and exits the
// process, so it runs in a second process of the same program.
package etcdctl

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// name is the first argument of the second process.
const name = "etcdctl"

// linked is true once Dispatch has been called. Without that call, the second process would run this program's own main
// again instead of etcdctl.
var linked bool

// Dispatch must come first in main. In the second process it calls etcdctl's main function, and does not return.
func Dispatch(main func()) {
	if linked = true; os.Args[0] == name {
		main()
		os.Exit(0)
	}
}

// Streams are etcdctl's standard streams.
type Streams struct {
	In          io.Reader
	Out, ErrOut io.Writer
}

// Run runs etcdctl against one endpoint, whose connections dial makes. The endpoint is a Unix socket that only this
// user can open, so no key is written to disk, and nobody else on the machine can use it. etcdctl's exit code is
// returned in an *exec.ExitError.
func Run(ctx context.Context, args []string, streams Streams, dial func(context.Context) (net.Conn, error)) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if !linked {
		return errors.New("this program has no etcdctl in it: use kubectl-holdfast")
	}
	dir, err := os.MkdirTemp("", "holdfast-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "etcd"))
	if err != nil {
		return err
	}
	defer listener.Close()
	go serve(ctx, listener, dial)

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Args[0], cmd.Stdin, cmd.Stdout, cmd.Stderr = name, streams.In, streams.Out, streams.ErrOut
	// etcdctl is interrupted and not killed, so that it can release a lock or resign from an election.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Env = append(slices.DeleteFunc(os.Environ(), choosesEndpoint), "ETCDCTL_ENDPOINTS=unix://"+listener.Addr().String())
	if err = cmd.Run(); cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	return err
}

func choosesEndpoint(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"ETCDCTL_ENDPOINTS", "ETCDCTL_DISCOVERY_SRV", "ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY"}, name)
}

// serve forwards each connection of the listener to one that dial makes, until the listener is closed.
func serve(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			far, err := dial(ctx)
			if err != nil {
				return
			}
			go func() {
				defer far.Close()
				_, _ = io.Copy(far, near)
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}
