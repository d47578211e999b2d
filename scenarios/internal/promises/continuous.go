package promises

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant/restorable"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
)

// These are periods of continuous backup, in the world's seconds. Status follows it for statusSeconds after etcd's last
// write, and its Job lists the bucket and applies the retention once in listingSeconds, and a little.
const statusSeconds, listingSeconds = 5, 35

// awaitContinuous waits until the continuous backup of an idle cluster has caught up with etcd, and has nothing more
// to tell the operator. After one more reconcile, status.backup must stay as it is.
func awaitContinuous(s *scene.Scene, c *scene.Cluster) (v invariant.Verdict) {
	if latest, _ := c.Record.Latest(); !history.Continuous(latest) {
		return v
	}
	var caughtUp time.Time
	err := s.Eventually("the continuous backup to come to rest", func() error {
		c.Reading = readViews(s, c)
		h, cluster := c.Recorded()
		cluster.Reading = c.Reading
		if v = restorable.CheckCaughtUp(h, cluster); !v.Holds() {
			return errors.New(v.Violations[0].Detail)
		}
		if caughtUp.IsZero() {
			caughtUp = time.Now()
		}
		var listAfter time.Time
		if mayPrune(h, cluster) || s.Store != nil && len(s.Store.Tampered()) > 0 {
			listAfter = caughtUp
		}
		return writerIsIdle(s, h, cluster, listAfter)
	})
	switch {
	case err == nil:
		return v
	case v.Holds() || errors.Is(err, scene.ErrOverloaded):
		return undecided(err)
	}
	return v
}

// mayPrune reports whether a cluster has ever had a retention that is short enough to act in a scenario.
func mayPrune(h recorder.History, c recorder.Cluster) bool {
	for _, cluster := range recorder.States[*v1alpha1.EtcdCluster](h.Changes.Of(c)) {
		if backup := cluster.Spec.Backup; history.Continuous(cluster) && (backup.MaxAge != nil || backup.Schedule != "") {
			return true
		}
	}
	return false
}

// writerIsIdle returns nil once the pod of the continuous backup has saved a moment that is later than any which status
// will show, and has listed the bucket since listAfter and since any other pod changed it. It also does if the scenario
// keeps that pod from working.
func writerIsIdle(s *scene.Scene, h recorder.History, c recorder.Cluster, listAfter time.Time) error {
	pods := history.Writers[*corev1.Pod](h, c)
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return recorder.Running(pod) && pod.DeletionTimestamp == nil })
	needed := restorable.MustCatchUp(h, c)
	if !needed && (i < 0 || len(c.Reading.Members) == 0) {
		return nil
	} else if i < 0 {
		return errors.New("it has no pod that runs")
	}
	if others := history.OthersWroteUntil(h, c, pods[i]); others.After(listAfter) {
		listAfter = others
	}
	listed := listAfter.Add(listingSeconds * s.Pace.Second)
	var progress struct {
		Failure *struct{ Cause, Detail string }
		Window  *struct {
			Latest    struct{ Time time.Time }
			LastWrite time.Time
		}
	}
	err := askAgent(s, pods[i], "/holdfast/progress", &progress)
	switch w := progress.Window; {
	case !needed && (err != nil || progress.Failure != nil):
		return nil
	case err != nil:
		return err
	case progress.Failure != nil:
		return fmt.Errorf("it fails with %s: %s", progress.Failure.Cause, progress.Failure.Detail)
	case w == nil || w.Latest.Time.Before(listed) || w.Latest.Time.Sub(w.LastWrite) < statusSeconds*s.Pace.Second:
		return fmt.Errorf("it is still saving: %+v", w)
	}
	return nil
}
