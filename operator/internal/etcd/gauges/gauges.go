// Package gauges reads a member's state from its metrics, which need neither credentials nor a quorum.
package gauges

import (
	"strconv"
	"strings"
)

// Path is where etcd serves them.
const Path = "/metrics"

// Gauges are zero where the metrics have no such number.
type Gauges struct {
	Leader bool
	// Applied is the index of the last entry that the member has applied.
	Applied int64
	// Bytes is the size of the database, and Quota its limit.
	Bytes, Quota int64
}

// Parse reads Prometheus's text format. The gauges that it wants have no labels.
func Parse(metrics []byte) Gauges {
	var g Gauges
	var leader int64
	wanted := map[string]*int64{
		"etcd_server_is_leader":               &leader,
		"etcd_server_proposals_applied_total": &g.Applied,
		"etcd_mvcc_db_total_size_in_bytes":    &g.Bytes,
		"etcd_server_quota_backend_bytes":     &g.Quota,
	}
	for line := range strings.Lines(string(metrics)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if into := wanted[name]; into != nil {
			if number, err := strconv.ParseFloat(value, 64); err == nil {
				*into = int64(number)
			}
		}
	}
	g.Leader = leader == 1
	return g
}
