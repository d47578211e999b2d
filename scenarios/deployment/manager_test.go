package deployment

import (
	"context"
	"flag"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/holdfast-etcd/holdfast/operator/manager"
)

// testSpeed divides the simulator's periods, and the operator's.
const testSpeed = 10

// runManager starts a manager under the service account of a namespace. The test fails if the API ever forbids one of its
// requests.
func (s *site) runManager(namespace string, args ...string) (stop func()) {
	o, flags := manager.Defaults(), flag.NewFlagSet("", flag.ContinueOnError)
	o.HealthAddress, o.MetricsAddress, o.Dial = "0", "0", s.sim.DialContext
	o.Poll, o.BusyPoll, o.ProbeTimeout = o.Poll/testSpeed, o.BusyPoll/testSpeed, time.Second
	o.BindFlags(flags)
	s.must(flags.Parse(args))

	ctx, cancel := context.WithCancel(context.Background())
	// The manager's goroutines may outlast it, and must not write to a test that has ended.
	var speaking sync.Mutex
	say := func(to func(...any), words ...any) {
		speaking.Lock()
		defer speaking.Unlock()
		if ctx.Err() == nil {
			to(words...)
		}
	}
	o.Log = funcr.New(func(_, line string) { say(s.Log, line) }, funcr.Options{Verbosity: -1})
	cfg := s.sim.ConfigFor(namespace, account)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(r *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if err == nil && response.StatusCode == http.StatusForbidden && (s.deleted == "" || !strings.Contains(r.URL.Path, "/namespaces/"+s.deleted+"/")) {
				say(s.Error, "the manager is forbidden to", r.Method, r.URL.Path)
			}
			return response, err
		})
	})
	var running sync.WaitGroup
	running.Go(func() {
		if err := manager.Run(ctx, cfg, o); err != nil {
			say(s.Error, err)
		}
	})
	stop = func() {
		speaking.Lock()
		cancel()
		speaking.Unlock()
		running.Wait()
	}
	s.Cleanup(stop)
	return stop
}
