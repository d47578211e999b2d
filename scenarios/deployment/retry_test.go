package deployment

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Each change triggers a reconcile at once, so errors can add up far faster than the pauses between retries would allow.
func TestAManagerReconcilesAgainAfterABurstOfErrors(t *testing.T) {
	// The errors outlast the changes, so that a change which is seen late cannot stand in for a retry.
	const burst, retries = 20, 5
	s := newSite(t, testSpeed, "red")
	s.installManifests()
	var reads atomic.Int64
	s.sim.PrependUserReactor("system:serviceaccount:"+usualNamespace+":"+account, "get", "etcdclusters", func(clienttesting.Action) (bool, runtime.Object, error) {
		if reads.Add(1) > burst+retries {
			return false, nil, nil
		}
		return true, nil, errors.New("the API server is in trouble")
	})
	s.runManager(usualNamespace, "--poll=200ms")
	s.createCluster("red", "demo", 1)

	for seen := reads.Load(); seen < burst; seen = reads.Load() {
		change := fmt.Appendf(nil, `{"metadata": {"annotations": {"reads": "%d"}}}`, seen)
		s.must(s.client.Patch(t.Context(), s.cluster("red", "demo"), client.RawPatch(types.MergePatchType, change)))
		s.await(func() error {
			if reads.Load() == seen {
				return errors.New("the manager has not reconciled the change")
			}
			return nil
		})
	}
	s.awaitSettled("red")
}
