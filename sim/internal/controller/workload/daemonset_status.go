package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

// recordRevision makes the ControllerRevision of a DaemonSet's template its newest, and returns the template's hash.
func (c *daemonSets) recordRevision(ctx context.Context, set *appsv1.DaemonSet) (string, error) {
	hash, err := templateHash(&set.Spec.Template)
	if err != nil {
		return "", err
	}
	api := c.Client.AppsV1().ControllerRevisions(set.Namespace)
	revisions := only(store.All[*appsv1.ControllerRevision](c.store, appsv1.Resource("controllerrevisions"), set.Namespace), func(r *appsv1.ControllerRevision) bool {
		return metav1.IsControlledBy(r, set)
	})
	slices.SortFunc(revisions, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	name, next := set.Name+"-"+hash, int64(1)
	if len(revisions) > 0 {
		next = revisions[0].Revision + 1
	}
	switch i := slices.IndexFunc(revisions, func(r *appsv1.ControllerRevision) bool { return r.Name == name }); {
	case i == 0:
		for _, old := range revisions[min(len(revisions), 1+int(*set.Spec.RevisionHistoryLimit)):] {
			err = errors.Join(err, controller.IgnoreNotFound(api.Delete(ctx, old.Name, metav1.DeleteOptions{})))
		}
	case i > 0:
		again := revisions[i].DeepCopy()
		again.Revision = next
		_, err = api.Update(ctx, again, metav1.UpdateOptions{})
	default:
		// The data is a patch that puts the template back, which is what kubectl rollout undo sends.
		template, _ := json.Marshal(set.Spec.Template) // It has just been decoded.
		_, err = api.Create(ctx, &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Labels: labels.Merge(set.Spec.Template.Labels, labels.Set{appsv1.DefaultDaemonSetUniqueLabelKey: hash}),
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, daemonSetKind)},
			},
			Data:     runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"template":{"$patch":"replace",%s}}`, template[1:])},
			Revision: next,
		}, metav1.CreateOptions{})
	}
	return hash, err
}

func (c *daemonSets) writeStatus(ctx context.Context, set *appsv1.DaemonSet, nodes []daemonNode) error {
	status := appsv1.DaemonSetStatus{ObservedGeneration: set.Generation}
	for _, n := range nodes {
		pods := only(slices.Concat(n.old, n.current), active)
		if !n.wanted {
			status.NumberMisscheduled += min(int32(len(pods)), 1)
			continue
		}
		if status.DesiredNumberScheduled++; len(pods) > 0 {
			status.CurrentNumberScheduled++
			status.NumberReady += count(pods[:1], podstate.ReadyAndNotDeleted)
			status.NumberAvailable += count(pods[:1], func(pod *corev1.Pod) bool { return availableNow(c.Env, c.queue, set, pod, set.Spec.MinReadySeconds) })
			status.UpdatedNumberScheduled += 1 - min(int32(len(n.old)), 1)
		}
	}
	if status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable; equality.Semantic.DeepEqual(status, set.Status) {
		return nil
	}
	set.Status = status
	_, err := c.Client.AppsV1().DaemonSets(set.Namespace).UpdateStatus(ctx, set, metav1.UpdateOptions{})
	return controller.IgnoreNotFound(err)
}
