// Package agent decides, at every start of a member's container, whether etcd may run on the volume that is mounted.
package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/datadir"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	etcdfiles "github.com/holdfast-etcd/holdfast/operator/internal/etcd/files"
)

// A waiting agent rereads the mounted plan often at first, when the operator's permission to start etcd is likely to
// arrive, and then ever less often.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 250 * time.Millisecond
)

// Options are the agent's flags.
type Options struct {
	Cluster, Member       string
	Volume, Plan, Scratch string
	Listen                string
	// Etcd is the path of etcd and its flags.
	Etcd []string
}

// agent is the state of one run of `holdfast-agent run`.
type agent struct {
	Options
	dir      datadir.Dir
	files    etcdfiles.Dir
	reporter *reporter
	peers    peers
	// awaitsElectionSince is when the agent first left an election to the other members.
	awaitsElectionSince time.Time
	// restarted is true if etcd has already run in this pod, and so may have crashed. Only then is all the data read
	// before a start.
	restarted bool
	// foreignLegacyData is true once an older operator's data on the volume has proved not to be this member's.
	foreignLegacyData bool
	// verification caches the result of verify, because reading all the data is slow.
	verification  *verification
	failedRestore failedRestore
}

// Run replaces the process with etcd once the operator's plan allows etcd to run on this volume. Until then it serves a
// report of what it found. It returns when the context ends, or if it cannot report or start etcd.
func Run(ctx context.Context, o Options, log io.Writer) error {
	a := newAgent(o, log)
	defer a.reporter.close()
	for pause := firstPause; ctx.Err() == nil; pause = min(pause+pause/8, longestPause) {
		next := a.check(ctx)
		if next.start {
			return a.becomeEtcd(next.flags)
		}
		if err := a.reporter.publish(next.report); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}

func newAgent(o Options, log io.Writer) *agent {
	dir := datadir.Dir(o.Volume)
	a := &agent{Options: o, dir: dir, files: etcdfiles.Dir(dir.Data())}
	a.reporter = &reporter{address: o.Listen, cluster: o.Cluster, member: o.Member, log: log}
	a.peers = peersOf(a.etcdFlag("initial-advertise-peer-urls"))
	_, err := os.Stat(a.marker())
	a.restarted = err == nil
	return a
}

// marker returns the path of the file that shows that etcd has already been started in this pod.
func (a *agent) marker() string { return filepath.Join(a.Scratch, "started") }

func (a *agent) becomeEtcd(flags []string) error {
	// Failing to write the marker is not fatal: a node whose disk is full must not keep a sound volume from serving.
	if err := os.WriteFile(a.marker(), nil, 0o600); err != nil {
		fmt.Fprintln(a.reporter.log, "holdfast-agent:", err)
	}
	if err := a.startDaemon(); err != nil {
		return fmt.Errorf("cannot serve the probe port: %w", err)
	}
	err := syscall.Exec(a.Etcd[0], a.command(flags...), os.Environ())
	return fmt.Errorf("cannot run %s, which the etcd image must have: %w", a.Etcd[0], err)
}

// command returns etcd's command line. The given flags come before the pod's own, which end with the user's, because
// etcd takes the later of two flags with one name.
func (a *agent) command(flags ...string) []string {
	return slices.Concat(a.Etcd[:1], flags, []string{"--data-dir=" + a.dir.Data()}, a.Etcd[1:])
}

func startFlags(p protocol.Plan, authorization *protocol.Authorization) []string {
	// Unless this is the member's first start, etcd has a WAL and ignores these flags. Should the WAL vanish before
	// etcd opens it, "existing" keeps etcd from bootstrapping a new cluster.
	flags := []string{"--initial-cluster-token=" + p.Token, "--initial-cluster-state=existing"}
	if authorization != nil && authorization.Kind == protocol.Found {
		flags[1] = "--initial-cluster-state=new"
	}
	if authorization != nil && authorization.InitialCluster != "" {
		flags = append(flags, "--initial-cluster="+authorization.InitialCluster)
	}
	if p.QuotaBytes > 0 {
		flags = append(flags, fmt.Sprint("--quota-backend-bytes=", p.QuotaBytes))
	}
	return flags
}
