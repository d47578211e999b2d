package sim

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/admission"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/apiserver"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/bootstrap"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/webhook"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// Cluster is a running simulator: an API server, controllers and nodes. Its methods are safe for concurrent use.
type Cluster struct {
	// opts has its defaults filled in, and an absolute Dir.
	opts Options
	// removeDir removes the simulator's temporary folder. It is nil if the caller set Options.Dir, since that folder is
	// kept.
	removeDir func() error

	server     *apiserver.Server
	connection *connection
	// client acts as the administrator.
	client    kubernetes.Interface
	informers informers.SharedInformerFactory
	webhooks  WebhookServing
	nodes     nodeState
	// resuming is true while Start writes to the objects of an earlier simulator.
	resuming atomic.Bool

	runners []controller.Runner
	running sync.WaitGroup
	// ctx is cancelled when the simulator stops.
	ctx    context.Context
	cancel context.CancelFunc

	stop func() error
}

// Start starts a simulator and returns once it is ready for use: its nodes are ready, its CRDs are served and its
// manifests are applied. ctx bounds only the start.
//
// It has the namespaces default, kube-system, kube-public and kube-node-lease, and the storage classes standard (the
// default), expandable, retain and shared.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	o, err := o.complete()
	if err != nil {
		return nil, err
	}
	c := &Cluster{opts: o}
	// client-go logs to the context's logger when a request is cut off, as some are whenever the simulator stops.
	c.ctx, c.cancel = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	c.stop = sync.OnceValue(c.shutDown)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// StartTest starts a simulator that stops when the test ends. It fails the test on any error.
func StartTest(t testing.TB, o Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), o)
	if err != nil {
		t.Fatalf("starting the simulated cluster: %v", err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Errorf("stopping the simulated cluster: %v", err)
		}
	})
	return c
}

func (c *Cluster) start(ctx context.Context) error {
	if err := c.makeDir(); err != nil {
		return err
	}
	if err := c.startServer(); err != nil {
		return err
	}
	c.resuming.Store(c.server.Resumed)
	nodes, err := c.startNodes(ctx)
	if err != nil {
		return err
	}
	c.addControllers()
	c.informers.StartWithContext(c.ctx)
	if err := c.informers.WaitForCacheSyncWithContext(ctx).Err; err != nil {
		return fmt.Errorf("starting the controllers: %w", err)
	}
	c.server.Open(nodes)
	for _, runner := range c.runners {
		c.running.Go(func() { runner.Run(c.ctx) })
	}
	if err := c.install(ctx); err != nil {
		return err
	}
	c.resuming.Store(false)
	return c.writeKubeconfig()
}

func (c *Cluster) makeDir() (err error) {
	if c.opts.Dir == "" {
		c.opts.Dir, c.removeDir, err = TempDir("holdfast-sim-")
		return err
	}
	dir, err := filepath.Abs(c.opts.Dir)
	if err != nil {
		return err
	}
	c.opts.Dir = dir
	return os.MkdirAll(dir, 0o755)
}

func (c *Cluster) startServer() (err error) {
	o, ranges := c.opts, network.RangesOf(c.opts.IPv6)
	config := apiserver.Config{
		BookmarkPeriod: max(controller.Speed(o.Speed).Scale(time.Minute), time.Millisecond),
		Addresses:      bootstrap.Addresses{Service: ranges.APIService(), Endpoint: ranges.APIEndpoint()},
		ClusterDomain:  o.ClusterDomain,
		Admission: admission.Config{
			ServiceRange:    ranges.Services,
			ServiceAccounts: !slices.Contains(o.Disable, ServiceAccounts),
			Webhooks:        webhook.Client{DialCluster: c.DialContext},
			// The servers of stored webhooks cannot be up before the cluster is.
			SkipsWebhooks: func(user string) bool { return c.resuming.Load() && (user == administrator || user == Kubelet.User()) },
		},
	}
	if o.Resume {
		config.Dir, config.Settings = o.Dir, fmt.Sprintf("%d nodes, the domain %s and IPv%d", o.Nodes, o.ClusterDomain, map[bool]int{false: 4, true: 6}[o.IPv6])
	}
	c.server, err = apiserver.Start(config)
	if err != nil {
		return err
	}
	c.connection = connect(c.server)
	c.client = c.connection.typed(administrator, fieldManager)
	c.informers = informers.NewSharedInformerFactory(c.connection.typed("system:kube-controller-manager", "shared-informers"), 0)
	return c.removeKubeconfig()
}

// Stop kills the containers, ends the controllers and the API server, and removes the simulator's folder if it is a
// temporary one. It may be called again.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) shutDown() error {
	c.cancel()
	var errs []error
	if c.server != nil {
		c.running.Wait()
		c.informers.Shutdown()
		errs = append(errs, c.removeKubeconfig(), c.nodes.stop(), c.server.Stop())
		c.connection.close()
	}
	if c.removeDir != nil {
		errs = append(errs, c.removeDir())
	}
	return errors.Join(errs...)
}

// Dir returns the absolute path of the folder that holds the simulator's volumes and logs.
func (c *Cluster) Dir() string { return c.opts.Dir }
