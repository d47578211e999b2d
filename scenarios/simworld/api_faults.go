package simworld

import (
	"context"
	"sync"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
	"github.com/holdfast-etcd/holdfast/sim"
)

// apiFaults maps each fault of the operator's connections to the fault of the simulated API server that implements it.
var apiFaults = map[world.Trouble]sim.APIFault{
	world.Errors:      sim.FailRequests,
	world.Conflicts:   sim.ConflictWrites,
	world.LostAnswers: sim.LoseResponses,
	world.StaleCache:  sim.DelayWatches,
}

// Trouble injects a fault into the connections of every operator process, both to Kubernetes and to the pods.
func (w *World) Trouble(fault world.Trouble) func() {
	undoInAPI := func() {}
	if inAPI, ok := apiFaults[fault]; ok {
		undoInAPI = w.operator.api.Inject(inAPI)
	}
	w.operator.faults[fault].Add(1)
	return sync.OnceFunc(func() {
		undoInAPI()
		w.operator.faults[fault].Add(-1)
	})
}

func (o *operator) hasFault(fault world.Trouble) bool { return o.faults[fault].Load() > 0 }

// DropWatches ends the operator's watches. Events that [world.StaleCache] was keeping back are not delivered.
func (w *World) DropWatches(expired bool) { w.operator.api.DropWatches(expired) }

// RepeatDeletions has the API server execute the operator's latest delete requests again, whether or not they succeed.
func (w *World) RepeatDeletions(ctx context.Context) error {
	return w.operator.api.RepeatDeletions(ctx)
}

// FreezeCache makes each new watch by the operator show only the given state of an EtcdCluster, which is JSON. The
// operator's other requests see the true state.
func (w *World) FreezeCache(cluster []byte) (undo func()) {
	return w.operator.api.FreezeWatches(v1alpha1.GroupVersion.WithResource("etcdclusters"), "EtcdCluster", cluster)
}
