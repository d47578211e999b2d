package simworld

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"

	"google.golang.org/grpc"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/holdfast-etcd/holdfast/operator/manager"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

var errKilled = errors.New("the operator has been killed")

// process is one run of the controller manager, which stands for one operating system process of the operator.
type process struct {
	operator *operator
	// userAgent tells this process's writes from those of others with the same service account.
	userAgent string
	// ctx ends when the process is killed.
	ctx  context.Context
	kill func()
}

// newProcess returns a process that ends with ctx, or when it is killed.
func (o *operator) newProcess(ctx context.Context) *process {
	p := &process{operator: o, userAgent: fmt.Sprint(rest.DefaultKubernetesUserAgent(), " process/", o.started.Add(1))}
	p.ctx, p.kill = context.WithCancel(ctx)
	o.processes.Store(p.userAgent, p)
	context.AfterFunc(p.ctx, func() { o.processes.Delete(p.userAgent) })
	return p
}

// runProcess runs a manager until it fails, is killed, or ctx ends. Only a failure is an error.
func (o *operator) runProcess(ctx context.Context, options manager.Options) error {
	p := o.newProcess(ctx)
	defer p.kill()
	if options.LeaderElection {
		o.leader.Store(p)
	}
	options.Dial, options.Interceptors = p.dial, []grpc.UnaryClientInterceptor{p.callEtcd}
	if err := manager.Run(p.ctx, p.config(), options); p.ctx.Err() == nil {
		return err
	}
	return nil
}

func (p *process) config() *rest.Config {
	config := p.operator.cluster.ConfigFor(operatorNamespace, operatorAccount)
	config.UserAgent = p.userAgent
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return untilKilled{p.ctx, next} })
	return config
}

// untilKilled fails the operator's API requests from the moment that it is killed, since its goroutines take a while to
// end. It still lets the operator release its Lease, so that the next process need not wait for the Lease to expire.
type untilKilled struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t untilKilled) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.ctx.Err() != nil && !strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/") {
		return nil, errKilled
	}
	return t.next.RoundTrip(r)
}

// dial connects the manager to a pod, and counts the reconciles that do so.
func (p *process) dial(ctx context.Context, network, address string) (net.Conn, error) {
	o := p.operator
	if p.ctx.Err() != nil {
		return nil, errKilled
	}
	if id := controller.ReconcileIDFromContext(ctx); id != "" && o.reconcile.Swap(id) != id {
		o.reconciles.Add(1)
	}
	if o.hasFault(world.CutFromPods) {
		return nil, syscall.EHOSTUNREACH
	}
	return o.cluster.DialContext(ctx, network, address)
}
