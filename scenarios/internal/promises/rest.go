package promises

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

// endSchedule removes a cluster's schedules and its maxAge, since a cluster that keeps taking, verifying or pruning backups
// never becomes idle.
func endSchedule(s *scene.Scene, c *scene.Cluster) error {
	cluster, err := c.Get()
	if err != nil || cluster.Spec.Backup == nil || cluster.Spec.Backup.Schedule == "" && cluster.Spec.Backup.Verify == nil && cluster.Spec.Backup.MaxAge == nil {
		return client.IgnoreNotFound(err)
	}
	before := cluster.Generation
	err = s.Merge(cluster, `{"spec":{"backup":{"schedule":null,"timeZone":null,"verify":null,"maxAge":null}}}`)
	c.Record.Note(func(record *recorder.Cluster) {
		for reason, generation := range record.Expected {
			if generation == before {
				record.Expected[reason] = cluster.Generation
			}
		}
	})
	return client.IgnoreNotFound(err)
}

// maxRounds is more than the stages of any work that the operator can do beside an obstacle.
const maxRounds = 10

// untilUnchanged calls round until it leaves the objects' fingerprints as they were or returns false, and at most
// maxRounds times.
func untilUnchanged(fingerprints func() (map[string]string, error), round func() (mayRepeat bool)) error {
	before, err := fingerprints()
	for i := 1; err == nil && round() && i < maxRounds; i++ {
		var after map[string]string
		if after, err = fingerprints(); maps.Equal(before, after) {
			break
		}
		before = after
	}
	return err
}

// watchAtRest observes all the idle clusters for one period, in which it makes the operator reconcile each. It stores
// what was written meanwhile in each cluster's Window.
func watchAtRest(s *scene.Scene, clusters []*scene.Cluster) (err error) {
	if len(clusters) == 0 {
		return nil
	}
	before := make([]map[string]string, len(clusters))
	for i, c := range clusters {
		if before[i], err = c.Fingerprints(); err != nil {
			return err
		}
	}
	s.Recorder.Sync()
	began := time.Now()
	first, _ := s.World.Activity()
	for _, c := range clusters {
		c.Record.AskMembers()
		err = errors.Join(err, awaitReconciles(s, c))
	}
	err = errors.Join(err, s.Consistently("time to pass", s.Pace.Quiet-time.Since(began), func() error { return nil }))
	for _, c := range clusters {
		c.Record.AskMembers()
	}
	last, _ := s.World.Activity()
	ended := time.Now()
	for i, c := range clusters {
		after, listErr := c.Fingerprints()
		c.Window, err = &recorder.Window{Began: began, Ended: ended}, errors.Join(err, listErr)
		all := maps.Clone(before[i])
		maps.Copy(all, after)
		c.Window.Written = slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return before[i][name] == after[name] })
	}
	for _, c := range clusters {
		events, listErr := eventsIn(s, c.Key.Namespace, c.Window)
		c.Window.Events, err = events, errors.Join(err, listErr)
	}
	// The count of the operator's write requests is not kept per cluster. Attribute it to a cluster that cannot reach
	// its spec, if there is one, since only such a cluster is allowed to cause writes.
	w := clusters[max(0, slices.IndexFunc(clusters, func(c *scene.Cluster) bool { return c.Obstacle != "" }))].Window
	if w.Requests = last.Writes - first.Writes; s.World.Lacks(world.Staging) == "" {
		w.Journal = slices.DeleteFunc(s.World.Journal(), func(e world.Entry) bool { return e.At.Before(began) || e.At.After(ended) })
	}
	return err
}

// eventsIn returns the reasons of the Events that the operator emitted during w. It uses the time at which an Event
// occurred and not the time of its write, since the operator's client may send it again ten seconds later.
func eventsIn(s *scene.Scene, namespace string, w *recorder.Window) (reasons []string, err error) {
	var events corev1.EventList
	err = s.Kube.List(s.Ctx, &events, client.InNamespace(namespace))
	for _, e := range events.Items {
		at := e.EventTime.Time
		if e.Series != nil {
			at = e.Series.LastObservedTime.Time
		}
		if e.ReportingController == "holdfast-operator" && at.After(w.Began) && at.Before(w.Ended) {
			reasons = append(reasons, e.Reason)
		}
	}
	return reasons, err
}

// awaitReconciles annotates a cluster until the operator has run one whole reconcile. That is certain once three have been
// counted, since the first may already have been under way. Only the simulator counts reconciles, and only those that reach
// a pod. In other cases it waits for a fixed time.
func awaitReconciles(s *scene.Scene, c *scene.Cluster) error {
	first, visible := s.World.Activity()
	annotated, end := false, time.Now().Add(s.Pace.Quiet)
	return s.Eventually("the operator to reconcile", func() error {
		counted := visible && slices.ContainsFunc(c.Record.Pods(), func(pod *corev1.Pod) bool {
			return pod.Labels[v1alpha1.LabelCluster] != "" && pod.Status.PodIP != "" && pod.DeletionTimestamp == nil
		})
		if now, _ := s.World.Activity(); counted && now.Reconciles >= first.Reconciles+3 || !counted && annotated && time.Now().After(end) {
			return nil
		}
		if counted || !annotated {
			annotated = true
			if err := s.Merge(c.Object(), fmt.Sprintf(`{"metadata":{"annotations":{%q:"%d"}}}`, scene.AnnotationReconcile, time.Now().UnixNano())); err != nil {
				return client.IgnoreNotFound(err)
			}
		}
		return errors.New("it has not")
	})
}
