package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// readWarnings reads the Warning events of objects that are stuck, where only an event says why. There are too many
// events to cache, so they are read only for those objects.
func (r *Reconciler) readWarnings(ctx context.Context, _ client.Reader, o *observed.Observation) error {
	// An object that has waited only briefly is normal, and not worth an API request for its events.
	old := func(object client.Object) bool {
		return o.Now.Sub(object.GetCreationTimestamp().Time) > time.Second+4*r.Settings.BusyPoll
	}
	var waiting []client.Object
	if o.StatefulSet != nil && len(o.Pods) < int(*o.StatefulSet.Spec.Replicas) && old(o.StatefulSet) {
		waiting = append(waiting, o.StatefulSet)
	}
	for _, claim := range append(slices.Collect(maps.Values(o.Claims)), o.BackupClaim) {
		if claim == nil {
			continue
		}
		short := claim.Status.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0
		if short && (old(claim) || claim.Status.Phase == corev1.ClaimBound) {
			waiting = append(waiting, claim)
		}
	}
	for _, pod := range o.Pods {
		if pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" && old(pod) {
			waiting = append(waiting, pod)
		}
	}
	o.Warnings = map[types.UID]string{}
	for _, object := range waiting {
		var err error
		if o.Warnings[object.GetUID()], err = kube.LastWarning(ctx, r.Live, object, object != client.Object(o.StatefulSet)); err != nil {
			return err
		}
	}
	return nil
}
