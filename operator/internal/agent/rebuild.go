package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// revisionJump is added to etcd's revision in a recovery, so that it exceeds any revision that a client saw before data
// was lost.
const revisionJump = 1_000_000_000

// rebuild turns this member's data into a single-member cluster. It can be repeated after a crash at any point.
func (a *agent) rebuild(ctx context.Context, p protocol.Plan) error {
	if err := a.reporter.busy("rebuilding the cluster from this volume"); err != nil {
		return err
	}
	if err := a.dir.CopyAside("before-recovery-" + p.Token); err != nil {
		return fmt.Errorf("keeping a copy before the recovery: %w", err)
	}
	if err := a.files.CommitLog(); err != nil {
		return fmt.Errorf("committing the end of the log: %w", err)
	}
	// With --force-new-cluster, etcd replays its WAL and drops the other members. Using the database file alone would
	// lose the writes that are only in the WAL.
	if err := a.runAlone(ctx, a.files, append(startFlags(p, nil), "--force-new-cluster"), nil); err != nil {
		return err
	}
	return a.files.RaiseRevision(revisionJump)
}

// runAlone starts the image's own etcd as a cluster of one, waits until it is healthy, and stops it. If rootUsers is
// set, it leaves authentication on.
func (a *agent) runAlone(ctx context.Context, files etcdfiles.Dir, flags, rootUsers []string) error {
	command, loopback, err := a.aloneCommand(files, flags)
	if err != nil {
		return err
	}
	etcd := exec.Command(command[0], command[1:]...)
	etcd.Stderr = a.reporter.log
	if err := etcd.Start(); err != nil {
		return err
	}
	running, exited := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		exited(errors.Join(errors.New("etcd ended early; see the pod's log"), etcd.Wait()))
		close(done)
	}()
	if err = awaitHealth(running, loopback+"/health?exclude=NOSPACE"); err == nil && rootUsers != nil {
		err = enableAuth(running, loopback, rootUsers)
	}
	_ = etcd.Process.Signal(syscall.SIGTERM)
	<-done
	return err
}

// aloneCommand returns the command line for runAlone, and the URL at which that etcd serves. It has no TLS and its
// revision is about to be raised, so no client may reach it. The client port would not do even on loopback, where
// port-forwards and proxies in the pod lead. It takes the private port of etcd's metrics, which nothing else uses yet.
func (a *agent) aloneCommand(files etcdfiles.Dir, flags []string) (command []string, loopback string, err error) {
	flag := "listen-metrics-urls"
	if a.etcdServesProbes() {
		flag = "listen-client-urls"
	}
	first, _, _ := strings.Cut(a.etcdFlag(flag), ",")
	u, err := url.Parse(first)
	if err != nil || u.Port() == "" {
		return nil, "", errors.Join(fmt.Errorf("etcd's command has no port in --%s", flag), err)
	}
	loopback = "http://" + net.JoinHostPort("127.0.0.1", u.Port())
	command = slices.DeleteFunc(a.command(flags...), func(arg string) bool { return strings.HasPrefix(arg, "--listen-metrics-urls=") })
	// The raised revision is in no raft entry, so members that join later must be sent the database instead of
	// replaying the raft log. A low --snapshot-count makes etcd snapshot and truncate its log, which forces that.
	return append(command, "--data-dir="+string(files), "--listen-client-urls="+loopback, "--snapshot-count=1"), loopback, nil
}

func awaitHealth(ctx context.Context, url string) error {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		response, err := client.Do(request)
		if err != nil {
			return false, nil
		}
		_ = response.Body.Close()
		return response.StatusCode == http.StatusOK, nil
	})
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}
