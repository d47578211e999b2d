package gauges

import "testing"

func TestTheGaugesAreReadFromAmongOtherMetrics(t *testing.T) {
	const metrics = `# HELP etcd_server_is_leader Whether or not this member is a leader.
# TYPE etcd_server_is_leader gauge
etcd_server_is_leader 1
grpc_server_started_total{grpc_method="Put"} 9
# TYPE etcd_server_quota_backend_bytes gauge
etcd_server_quota_backend_bytes 2.147483648e+09
etcd_mvcc_db_total_size_in_bytes 20480
`
	for text, want := range map[string]Gauges{metrics: {Leader: true, Quota: 2 << 30, Bytes: 20480}, "": {}, "<html>": {}} {
		if got := Parse([]byte(text)); got != want {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
}
