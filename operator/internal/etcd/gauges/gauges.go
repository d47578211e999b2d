// Package gauges reads a member's state from its metrics, which need neither credentials nor a quorum.
package gauges

import (
	"bytes"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Path is the HTTP path of etcd's metrics.
const Path = "/metrics"

// Gauges are the numbers that are read from a member's metrics. One that the metrics lack is zero.
type Gauges struct {
	Leader bool
	// LeaderChanges counts the leaders that the member has known since it started.
	LeaderChanges int64
	// Applied is the index of the last entry that the member has applied.
	Applied int64
	// Bytes is the size of the database, and Quota its limit.
	Bytes, Quota int64
}

// Parse reads the gauges from metrics in Prometheus's text format. If it cannot parse them all, it uses those before the
// error.
func Parse(metrics []byte) Gauges {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(bytes.NewReader(metrics))
	value := func(name string) int64 {
		for _, metric := range families[name].GetMetric() {
			return int64(metric.GetGauge().GetValue() + metric.GetCounter().GetValue() + metric.GetUntyped().GetValue())
		}
		return 0
	}
	return Gauges{
		Leader:        value("etcd_server_is_leader") == 1,
		LeaderChanges: value("etcd_server_leader_changes_seen_total"),
		Applied:       value("etcd_server_proposals_applied_total"),
		Bytes:         value("etcd_mvcc_db_total_size_in_bytes"),
		Quota:         value("etcd_server_quota_backend_bytes"),
	}
}
