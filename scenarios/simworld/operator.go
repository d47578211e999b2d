package simworld

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr/funcr"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

const (
	operatorNamespace = "holdfast-system"
	operatorAccount   = "holdfast-operator"
	// keptLog bounds the log of a world that runs for days.
	keptLog = 4 << 20
)

var errDead = errors.New("the operator has been killed")

func operatorOptions(domain string) manager.Options {
	o := manager.Defaults()
	o.HealthAddress, o.MetricsAddress = "0", "0"
	o.LocalVolumeRoots = []string{world.LocalRoot}
	o.Poll, o.BusyPoll = o.Poll/speed, o.BusyPoll/speed
	// A timeout is not a period: a busy machine makes members as slow to answer here as anywhere.
	o.ProbeTimeout, o.Patience = time.Second, 5*time.Second
	if domain != "" {
		o.ClusterDomain = domain
	}
	return o
}

// operator runs the unmodified manager under its real role, one life after another.
type operator struct {
	cluster *sim.Cluster
	options manager.Options

	writes, crashes, reconciles atomic.Int64
	// reconcile is the ID of the last one that dialled.
	reconcile atomic.Value
	crashing  atomic.Bool
	frozen    atomic.Pointer[[]byte]

	mu sync.Mutex
	// end stops the present run of lives, and waits for it. It is nil while the operator is stopped.
	end func()

	logMu sync.Mutex
	log   []byte
}

func newOperator(cluster *sim.Cluster, options manager.Options) *operator {
	o := &operator{cluster: cluster, options: options}
	o.options.Log = funcr.New(o.writeLog, funcr.Options{LogTimestamp: true, TimestampFormat: "15:04:05.000", Verbosity: 1})
	return o
}

func (o *operator) writeLog(prefix, args string) {
	o.logMu.Lock()
	defer o.logMu.Unlock()
	if len(o.log) > keptLog {
		o.log = slices.Clone(o.log[keptLog/2:])
	}
	o.log = fmt.Appendln(o.log, prefix, args)
}

func (o *operator) start() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.end != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// As under a Deployment, a manager that ends is started again.
		for ctx.Err() == nil {
			if err := o.live(ctx); err != nil {
				o.options.Log.Error(err, "The manager has ended")
				select {
				case <-ctx.Done():
				case <-time.After(o.options.Poll / 10):
				}
			}
		}
	}()
	o.end = func() {
		cancel()
		<-ended
	}
}

func (o *operator) stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.end != nil {
		o.end()
		o.end = nil
	}
}

func (o *operator) live(ctx context.Context) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cfg := o.cluster.ConfigFor(operatorNamespace, operatorAccount)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &life{operator: o, next: next, ctx: ctx, kill: kill}
	})
	options := o.options
	options.Dial = func(dialing context.Context, network, address string) (net.Conn, error) {
		if ctx.Err() != nil {
			return nil, errDead
		}
		if id := controller.ReconcileIDFromContext(dialing); id != "" && o.reconcile.Swap(id) != id {
			o.reconciles.Add(1)
		}
		return o.cluster.DialContext(dialing, network, address)
	}
	if err := manager.Run(ctx, cfg, options); ctx.Err() == nil {
		return err
	}
	return nil
}

// life stands between one manager and the API. Once killed, the manager reaches nothing but its Lease, which spares the
// next one the wait for it to expire.
type life struct {
	*operator
	next http.RoundTripper
	ctx  context.Context
	kill func()
}

func (l *life) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, "/leases") {
		return l.next.RoundTrip(r)
	}
	if l.ctx.Err() != nil {
		return nil, errDead
	}
	if stale := l.frozen.Load(); stale != nil && r.URL.Query().Get("watch") == "true" && strings.HasSuffix(r.URL.Path, "/etcdclusters") {
		return frozenWatch(r, *stale), nil
	}
	if r.Method == http.MethodGet {
		return l.next.RoundTrip(r)
	}
	l.writes.Add(1)
	response, err := l.next.RoundTrip(r)
	if l.crashing.Load() && !strings.Contains(r.URL.Path, "/events") {
		l.crashes.Add(1)
		l.kill()
	}
	return response, err
}

// StopOperator returns once the manager has ended.
func (w *World) StopOperator(context.Context) error {
	w.operator.stop()
	return nil
}

// StartOperator starts a manager with an empty cache.
func (w *World) StartOperator(context.Context) error {
	w.operator.start()
	return nil
}

// Activity leaves out the writes to the Lease.
func (w *World) Activity() (world.Activity, bool) {
	return world.Activity{Reconciles: w.operator.reconciles.Load(), Writes: w.operator.writes.Load()}, true
}

// OperatorLog is the end of the log of every manager so far.
func (w *World) OperatorLog(context.Context) []byte {
	w.operator.logMu.Lock()
	defer w.operator.logMu.Unlock()
	return bytes.Clone(w.operator.log)
}
