package steps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// witness records every state of a cluster, its pods and its claims, so that promises can be held to what happened
// between two steps.
type witness struct {
	stop func()
	// width is the highest ordinal that a pod has had, plus one.
	width atomic.Int32

	mu  sync.Mutex
	log []change
	// ours holds what the scenario itself has deleted or given up.
	ours map[types.UID]bool
	// cluster is the latest change of the EtcdCluster.
	cluster change

	// These belong to the steps. settled is when the cluster was last found whole.
	strikes  []*strike
	settled  time.Time
	overlaps *overlaps
}

type change struct {
	object client.Object
	gone   bool
	at     time.Time
}

// deleted is true from the first sign of a deletion.
func (c change) deleted() bool { return c.gone || c.object.GetDeletionTimestamp() != nil }

func watchOver(ctx context.Context, kube client.WithWatch, key client.ObjectKey, shared *overlaps) (*witness, error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	w := &witness{ours: map[types.UID]bool{}, overlaps: shared, stop: func() {
		cancel()
		running.Wait()
	}}
	labelled := client.MatchingLabels{v1alpha1.LabelCluster: key.Name}
	for list, selector := range map[client.ObjectList]client.ListOption{
		&v1alpha1.EtcdClusterList{}:         client.MatchingFields{"metadata.name": key.Name},
		&corev1.PodList{}:                   labelled,
		&corev1.PersistentVolumeClaimList{}: labelled,
	} {
		stream, err := kube.Watch(ctx, list, client.InNamespace(key.Namespace), selector)
		if err != nil {
			w.stop()
			return nil, fmt.Errorf("watching the cluster: %w", err)
		}
		running.Go(func() { w.record(stream) })
	}
	return w, nil
}

func (w *witness) record(stream watch.Interface) {
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if object, ok := event.Object.(client.Object); ok && event.Type != watch.Bookmark {
			w.mu.Lock()
			w.log = append(w.log, change{object, event.Type == watch.Deleted, time.Now()})
			if _, ok := object.(*v1alpha1.EtcdCluster); ok {
				w.cluster = w.log[len(w.log)-1]
			}
			w.mu.Unlock()
		}
		if pod, ok := event.Object.(*corev1.Pod); ok {
			ordinal, _ := strconv.ParseInt(pod.Labels[appsv1.PodIndexLabel], 10, 32)
			w.width.Store(max(w.width.Load(), int32(ordinal)+1))
		}
	}
}

// latest is the cluster as it was last seen, which may be a moment ago or before it went. It is empty before that.
func (w *witness) latest() (cluster *v1alpha1.EtcdCluster, deleted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cluster.object == nil {
		return &v1alpha1.EtcdCluster{}, false
	}
	return w.cluster.object.(*v1alpha1.EtcdCluster), w.cluster.deleted()
}

func (w *witness) summary() string {
	cluster, _ := w.latest()
	return cluster.Status.Summary
}

// excuse must come before the scenario deletes an object.
func (w *witness) excuse(o client.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ours[o.GetUID()] = true
}

// moment is the state just before someone other than the scenario deleted an object.
type moment struct {
	object  client.Object
	cluster *v1alpha1.EtcdCluster
	pods    map[string]*corev1.Pod
	at      time.Time
	// stopped holds the pods that were so deleted earlier, and have not run since.
	stopped map[string]bool
	// pausing lasts from a size of 0 until an operator that worked alone has reported a later spec ready.
	pausing bool
	// mayStop lasts likewise from the policy that stops the members when a snapshot does not fit.
	mayStop bool
	// later is the rest of the history.
	later []change
}

// promoted says whether a learner had its vote already. The operator writes status after it has acted, so the next
// change of the members is what it saw when it did.
func (m moment) promoted(id string) bool {
	for _, c := range m.later {
		if next, ok := c.object.(*v1alpha1.EtcdCluster); ok && !equality.Semantic.DeepEqual(next.Status.Members, m.cluster.Status.Members) {
			return slices.ContainsFunc(next.Status.Members, func(member v1alpha1.MemberStatus) bool { return member.ID == id && !member.Learner })
		}
	}
	return false
}

// history is in the order of resource versions, which Kubernetes draws from one counter.
func (w *witness) history() []change {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(w.log), func(a, b change) int {
		order, _ := resourceversion.CompareResourceVersion(a.object.GetResourceVersion(), b.object.GetResourceVersion())
		return order
	})
}

// deletions replays the history. The cluster of a moment is the last one seen, even if it has gone.
func (w *witness) deletions(visit func(moment)) {
	m := moment{pods: map[string]*corev1.Pod{}, stopped: map[string]bool{}}
	last := map[types.UID]change{}
	history := w.history()
	for i, c := range history {
		uid := c.object.GetUID()
		w.mu.Lock()
		ours := w.ours[uid]
		w.mu.Unlock()
		if before, seen := last[uid]; seen && c.deleted() && !before.deleted() && !ours && m.cluster != nil {
			m.object, m.at, m.later = before.object, c.at, history[i:]
			visit(m)
			m.stopped[c.object.GetName()] = true
		}
		last[uid] = c
		switch o := c.object.(type) {
		case *v1alpha1.EtcdCluster:
			reported := m.cluster != nil && !equality.Semantic.DeepEqual(o.Status, m.cluster.Status) && !w.overlaps.cover(o)
			awake := reported && o.Status.ObservedGeneration == o.Generation && meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionReady)
			m.cluster, m.pausing = o, *o.Spec.Size == 0 || m.pausing && !awake
			m.mayStop = o.Spec.Backup != nil && o.Spec.Backup.OnOverflow == v1alpha1.OverflowStop || m.mayStop && !awake
		case *corev1.Pod:
			if m.pods[o.Name] = o; c.deleted() {
				delete(m.pods, o.Name)
			} else if running(o) {
				delete(m.stopped, o.Name)
			}
		}
	}
}

// statuses are all that the cluster has had.
func (w *witness) statuses() []v1alpha1.EtcdClusterStatus {
	var all []v1alpha1.EtcdClusterStatus
	for _, c := range w.history() {
		if cluster, ok := c.object.(*v1alpha1.EtcdCluster); ok {
			all = append(all, cluster.Status)
		}
	}
	return all
}

func reasonOf(status v1alpha1.EtcdClusterStatus, condition string) string {
	if c := meta.FindStatusCondition(status.Conditions, condition); c != nil {
		return c.Reason
	}
	return ""
}
