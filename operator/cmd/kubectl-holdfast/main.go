// Command kubectl-holdfast is the kubectl plugin.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"go.etcd.io/etcd/etcdctl/v3/ctlv3"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/holdfast-etcd/holdfast/operator/internal/etcd/etcdctl"
	"github.com/holdfast-etcd/holdfast/operator/plugin"
)

func main() {
	etcdctl.Dispatch(ctlv3.MustStart)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := plugin.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	// If etcdctl failed, it has already printed why, so only its exit code is passed on. The error is not unwrapped,
	// because a wrapped exit error comes from another program, such as a credential helper.
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // See above.
		os.Exit(max(1, exit.ExitCode()))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
