package convert

import (
	"math"
	"slices"
	"strings"
)

// newestMinor is the last minor version of etcd 3 whose flags are all known.
const newestMinor = 7

// etcdFlags are etcd's flags, except those that the operator sets, grouped by the first and the last minor version that
// has them. etcd exits on a flag that it lacks.
var etcdFlags = []struct {
	first, last int
	names       []string
}{
	{5, 5, strings.Fields(`
		enable-v2 experimental-enable-v2v3`)},
	{5, 6, strings.Fields(`
		experimental-bootstrap-defrag-threshold-megabytes experimental-compact-hash-check-enabled
		experimental-compact-hash-check-time experimental-compaction-batch-limit experimental-compaction-sleep-interval
		experimental-corrupt-check-time experimental-distributed-tracing-address
		experimental-distributed-tracing-instance-id experimental-distributed-tracing-sampling-rate
		experimental-distributed-tracing-service-name experimental-downgrade-check-time
		experimental-enable-distributed-tracing experimental-enable-lease-checkpoint
		experimental-enable-lease-checkpoint-persist experimental-initial-corrupt-check experimental-memory-mlock
		experimental-peer-skip-client-san-verification experimental-snapshot-catchup-entries
		experimental-stop-grpc-service-on-defrag experimental-txn-mode-write-with-shared-buffer
		experimental-warning-apply-duration experimental-watch-progress-notify-interval`)},
	{5, 7, strings.Fields(`
		max-snapshots v2-deprecation`)},
	{5, math.MaxInt, strings.Fields(`
		auth-token auth-token-ttl auto-compaction-mode auto-compaction-retention backend-batch-interval backend-batch-limit
		backend-bbolt-freelist-type bcrypt-cost cipher-suites client-cert-allowed-hostname cors election-timeout
		enable-grpc-gateway enable-log-rotation enable-pprof grpc-keepalive-interval grpc-keepalive-min-time
		grpc-keepalive-timeout heartbeat-interval host-whitelist initial-election-tick-advance log-level log-outputs
		log-rotation-config-json logger max-concurrent-streams max-request-bytes max-txn-ops max-wals metrics
		peer-cert-allowed-cn peer-cert-allowed-hostname pre-vote quota-backend-bytes raft-read-timeout raft-write-timeout
		self-signed-cert-validity snapshot-count socket-reuse-address socket-reuse-port strict-reconfig-check
		tls-max-version tls-min-version unsafe-no-fsync`)},
	{6, 6, strings.Fields(`
		experimental-warning-unary-request-duration`)},
	{6, math.MaxInt, strings.Fields(`
		bootstrap-defrag-threshold-megabytes compact-hash-check-time compaction-batch-limit compaction-sleep-interval
		corrupt-check-time distributed-tracing-address distributed-tracing-instance-id distributed-tracing-sampling-rate
		distributed-tracing-service-name downgrade-check-time enable-distributed-tracing feature-gates log-format
		max-learners memory-mlock peer-skip-client-san-verification snapshot-catchup-entries warning-apply-duration
		warning-unary-request-duration watch-progress-notify-interval`)},
}

// lookUpFlag reports whether the given minor version of etcd has a flag (has), and whether any version has it (known).
func lookUpFlag(name string, minor int) (has, known bool) {
	for _, group := range etcdFlags {
		if slices.Contains(group.names, name) {
			return group.first <= minor && minor <= group.last, true
		}
	}
	return false, false
}
