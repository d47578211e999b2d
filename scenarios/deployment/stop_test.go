package deployment

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/holdfast-etcd/holdfast/operator/manager"
)

// The bug that this test guards against is a hang, so the test fails by timing out.
func TestAManagerStopsWhileItsCacheCannotFill(t *testing.T) {
	s := newSite(t, testSpeed)
	s.installManifests()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cfg := s.sim.Config()
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/etcdclusters") {
				stop()
				return nil, errors.New("the API server is away")
			}
			return next.RoundTrip(r)
		})
	})
	o := manager.Defaults()
	o.HealthAddress, o.MetricsAddress, o.Dial = "0", "0", s.sim.DialContext
	s.must(manager.Run(ctx, cfg, o))
}
