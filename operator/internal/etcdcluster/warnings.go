package etcdcluster

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/decide"
)

// readWarnings finds out why something waits, where only an event says so. Events are too many to cache, so they are
// read only for objects that are waiting.
func (r *Reconciler) readWarnings(ctx context.Context, _ client.Reader, o *decide.Observation) error {
	// The first moments of a wait are normal, and not worth a request.
	old := func(object client.Object) bool {
		return o.Now.Sub(object.GetCreationTimestamp().Time) > time.Second+4*r.Settings.BusyPoll
	}
	var waiting []client.Object
	if o.Set != nil && len(o.Pods) < int(*o.Set.Spec.Replicas) && old(o.Set) {
		waiting = append(waiting, o.Set)
	}
	for _, claim := range o.Claims {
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
		var list corev1.EventList
		err := r.Live.List(ctx, &list, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
		if err != nil {
			return err
		}
		// A StatefulSet's warning is out of date once it has told of a success. Claims and pods repeat routine news.
		if object != client.Object(o.Set) {
			list.Items = slices.DeleteFunc(list.Items, func(e corev1.Event) bool { return e.Type != corev1.EventTypeWarning })
		}
		if len(list.Items) == 0 {
			continue
		}
		latest := slices.MaxFunc(list.Items, func(a, b corev1.Event) int {
			order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
			return order
		})
		if latest.Type == corev1.EventTypeWarning {
			o.Warnings[object.GetUID()] = latest.Message
		}
	}
	return nil
}
