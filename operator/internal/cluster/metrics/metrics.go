// Package metrics tells Prometheus what the operator last saw of each cluster. A scrape makes no request to Kubernetes
// or to etcd.
package metrics

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
)

// Clusters is the Prometheus collector for the clusters of one manager. Each reconcile replaces all of a cluster's
// series, so none outlives the member or the setting that it is about.
type Clusters struct {
	mu     sync.Mutex
	series map[types.NamespacedName][]sample
}

// New returns a collector that has no series yet.
func New() *Clusters { return &Clusters{series: map[types.NamespacedName][]sample{}} }

// Record replaces a cluster's series with those of an observation, which must include the probes.
func (c *Clusters) Record(o observed.Observation) {
	series := seriesOf(o)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.series[types.NamespacedName{Namespace: o.Cluster.Namespace, Name: o.Cluster.Name}] = series
}

// Forget drops the series of a cluster that has gone.
func (c *Clusters) Forget(cluster types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.series, cluster)
}

// Describe implements [prometheus.Collector]. It sends no descriptors, since the set of series changes.
func (*Clusters) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (c *Clusters) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cluster, series := range c.series {
		for _, s := range series {
			out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, s.value, append([]string{cluster.Namespace, cluster.Name}, s.labels...)...)
		}
	}
}

// Server serves /metrics, with those of controller-runtime and of the process. That library's own server has only a
// global registry, which the managers in one process would share.
func (c *Clusters) Server(address string) *manager.Server {
	own := prometheus.NewRegistry()
	own.MustRegister(c)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{runtimemetrics.Registry, own}, promhttp.HandlerOpts{}))
	return &manager.Server{
		Name:            "metrics",
		Server:          &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second},
		ShutdownTimeout: new(5 * time.Second),
	}
}
