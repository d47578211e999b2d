package simworld

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr/funcr"

	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

const (
	operatorNamespace = "holdfast-system"
	operatorAccount   = "holdfast-operator"
	operatorUser      = "system:serviceaccount:" + operatorNamespace + ":" + operatorAccount
	// keptLog limits the bytes kept of the operator's log, for a simulator that runs for days.
	keptLog = 4 << 20
)

func operatorOptions(domain string, speed time.Duration) manager.Options {
	o := manager.Defaults()
	o.HealthAddress, o.MetricsAddress = "0", "0"
	o.LocalVolumeRoots = []string{world.LocalRoot}
	o.Poll, o.BusyPoll = o.Poll/speed, o.BusyPoll/speed
	// Unlike the polling periods, these timeouts are not shortened by speed, since etcd members on a busy machine
	// respond no faster in the simulator than anywhere else.
	o.ProbeTimeout, o.Patience = time.Second, 5*time.Second
	if domain != "" {
		o.ClusterDomain = domain
	}
	return o
}

// operator runs the operator's unmodified controller manager in this process, under its real ServiceAccount, and
// restarts it whenever it ends.
type operator struct {
	cluster *sim.Cluster
	options manager.Options

	// api injects faults into the operator's requests to the simulated API server, and records its writes.
	api sim.APIUser

	// processes holds each live *process by its user agent, and started counts all that there have been.
	processes sync.Map
	started   atomic.Int64
	// leader is the latest process that takes part in leader election.
	leader atomic.Pointer[process]

	etcdWrites, crashes, reconciles atomic.Int64
	// reconcile is the ID of the last reconcile that dialled a pod.
	reconcile atomic.Value
	journal   journal
	crashPlan crashPlan
	// faults counts, for each fault, the injections that have not been undone.
	faults [world.Troubles]atomic.Int32

	mu sync.Mutex
	// end stops the manager and its restarts, and waits for that. It is nil while the operator is stopped.
	end func()

	logMu sync.Mutex
	log   []byte
}

func newOperator(cluster *sim.Cluster, options manager.Options) *operator {
	o := &operator{cluster: cluster, options: options, api: cluster.APIUser(operatorUser)}
	o.api.OnWrite(o.beforeAPIWrite, o.afterAPIWrite)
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
	if o.end == nil {
		o.end = o.run(o.options)
	}
}

// run starts the controller manager, and starts it again whenever it ends, as a Deployment would. Calling end stops it.
func (o *operator) run(options manager.Options) (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			if err := o.runProcess(ctx, options); err != nil {
				options.Log.Error(err, "The manager has ended")
				select {
				case <-ctx.Done():
				case <-time.After(options.Poll / 10):
				}
			}
		}
	}()
	return func() {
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

// StopOperator stops the manager, and returns once it has ended.
func (w *World) StopOperator(context.Context) error {
	w.operator.stop()
	return nil
}

// StartOperator starts a manager with an empty cache.
func (w *World) StartOperator(context.Context) error {
	w.operator.start()
	return nil
}

// Activity counts the operator's reconciles that connected to a pod, and its attempts to write, except to Events and to
// the Lease. The bool says whether these counts are available, which on the simulator is always true.
func (w *World) Activity() (world.Activity, bool) {
	return world.Activity{Reconciles: w.operator.reconciles.Load(), Writes: w.operator.api.WriteAttempts() + w.operator.etcdWrites.Load()}, true
}

// OperatorLog returns the last few megabytes of the operator's log, across all its restarts.
func (w *World) OperatorLog(context.Context) []byte {
	w.operator.logMu.Lock()
	defer w.operator.logMu.Unlock()
	return bytes.Clone(w.operator.log)
}
