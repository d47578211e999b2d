package state

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
)

// Every later release must read this, and must not restart the pods that were made from it.
func TestFormatVersion1(t *testing.T) {
	stored := map[string]string{
		protocol.PlanFile: `{"version":1,"token":"T","seats":{"demo-0":{"volume":"N","id":"a0","learner":true,"grant":{"kind":"Join","initialCluster":"x","since":"2026-01-02T03:04:05Z"}}},` +
			`"setAside":{"demo-1":"M"},"quotaBytes":1,"hold":true}`,
		file: `{"version":1,"owner":"U","size":3,"shape":{"domain":"d","layout":1,"process":{"repository":"etcd","version":"v3.7.4","options":["--a=b"],` +
			`"pod":{"metadata":{"labels":{"a":"b"}}}},"storage":{"volumeSize":"1Gi","accessModes":"ReadWriteOnce"}},"clusterID":"c1","dataVersion":"v3.7.4",` +
			`"adopting":true,"moving":true,"sizeAwake":3,"detach":{"ordinal":1,"bytes":2,"since":"2026-01-02T03:04:05Z","over":true}}`,
	}
	p, record, err := ReadPlanMap(&corev1.ConfigMap{Data: stored})
	if err != nil {
		t.Fatal(err)
	}
	for name, again := range demo.PlanMap(p, record).Data {
		if again != stored[name] {
			t.Errorf("%s has become\n%s\nfrom\n%s", name, again, stored[name])
		}
	}
	if got := digest(record.Applied.Process); got != "2d79ad9bd9a3513a" {
		t.Errorf("the revision of its pods has become %s", got)
	}
}
