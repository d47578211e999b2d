// Package testbed runs a target's operator on a simulator of its own, follows every change, and places faults. The
// faults are in the API server and go by the operator's service account, so the operator runs as it was built.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/sim"
)

// scenarioUser is the administrator, as whom a scenario's steps and commands act.
const scenarioUser = "admin"

// Bed is a running simulator with a target's operator in it. Its methods are safe for concurrent use.
type Bed struct {
	Target  *target.Target
	Cluster *sim.Cluster
	// Client and Core act as the administrator.
	Client client.Client
	Core   kubernetes.Interface

	operator sim.APIUser
	// ctx ends when the bed is closed. background has the goroutines that carry out faults.
	ctx        context.Context
	cancel     func()
	background sync.WaitGroup
	logs       logReader

	// inbox has the changes that have not been followed yet. It has its own lock, which is taken while the API server
	// stores a change.
	inboxMu sync.Mutex
	inbox   []timedChange

	mu      sync.Mutex
	tracker *state.Tracker
	entries []state.Entry
	// version is that of the latest change, and active the time of the latest that was not idle.
	version uint64
	active  time.Time
	// locks are the objects by which the operator elects its leader, and elects is set once it has had one.
	locks  map[types.UID]sim.Object
	elects bool
	// leaderForLife is set if the operator holds a ConfigMap that goes only with its pod.
	leaderForLife bool
	// pod is the operator's present pod, and restarted the time since which it must have started watching.
	pod       string
	podReady  bool
	restarted time.Time
	started   bool
	watched   map[schema.GroupResource]bool
	faults    faults
}

type timedChange struct {
	sim.Change
	at time.Time
}

// Start starts a simulator in a temp dir and installs the operator, but does not wait for it.
func Start(ctx context.Context, t *target.Target) (*Bed, error) {
	b, err := start(ctx, t, "")
	if err != nil {
		return nil, err
	}
	b.operator.OnChange(b.beforeChange, b.afterChange)
	b.Cluster.Observe(func(c sim.Change) {
		b.inboxMu.Lock()
		defer b.inboxMu.Unlock()
		b.inbox = append(b.inbox, timedChange{c, time.Now()})
	})
	return b, nil
}

// Up starts or resumes the cluster in a folder, and waits for the operator. It records no changes, so it may run for days.
func Up(ctx context.Context, t *target.Target, dir string) (*Bed, error) {
	b, err := start(ctx, t, dir)
	if err != nil {
		return nil, err
	}
	if err := b.awaitDeployment(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func start(ctx context.Context, t *target.Target, dir string) (_ *Bed, err error) {
	options := t.Simulator
	options.Dir, options.Resume = dir, dir != ""
	b := &Bed{Target: t, tracker: state.NewTracker(t.Ignore), locks: map[types.UID]sim.Object{}, watched: map[schema.GroupResource]bool{}}
	if b.Cluster, err = sim.Start(ctx, options); err != nil {
		return nil, err
	}
	b.ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	b.operator = b.Cluster.APIUser(t.Operator.User)
	if err := b.connect(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bed) connect() (err error) {
	config := b.Cluster.Config()
	if b.Client, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	if b.Core, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if _, err := os.Stat(b.Kubeconfig()); err == nil {
		return nil // A simulator that can be resumed writes its own.
	}
	content, err := b.Cluster.Kubeconfig()
	return errors.Join(err, os.WriteFile(b.Kubeconfig(), content, 0o600))
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (b *Bed) Kubeconfig() string { return filepath.Join(b.Cluster.Dir(), sim.KubeconfigFile) }

// Close ends the faults and stops the simulator.
func (b *Bed) Close() error {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.background.Wait()
	if err := b.Cluster.Stop(); err != nil {
		return fmt.Errorf("stopping the simulator: %w", err)
	}
	return nil
}

// spawn runs f in the background, unless the bed is closed. The caller holds mu.
func (b *Bed) spawn(f func()) {
	if b.ctx.Err() == nil {
		b.background.Go(f)
	}
}
