// Package promises checks the operator's seven guarantees, called promises (see docs/checks.md), on a running scenario.
// It waits for each cluster to reach its spec, reads its members and volumes, watches it while idle, and gives the
// completed history to package invariant, which judges it.
package promises

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/history"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/invariant/restorable"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/scene"
)

// stuckError is the error for a cluster that did not reach its spec, together with that cluster's status.summary.
type stuckError struct {
	error
	summary string
}

func (e stuckError) Unwrap() error { return e.error }

// Cause names the guarantee of the operator that err reports as broken, so that failures of the same kind can be
// grouped. It returns "" for any other error, such as that of a Gherkin step's own check.
func Cause(err error) string {
	for _, promise := range []invariant.Promise{invariant.OneHistory, invariant.Durable, invariant.Quorum, invariant.Consent, invariant.Convergence, invariant.Restorable, invariant.Rest} {
		if !errors.Is(err, promise) {
			continue
		}
		if stuck, ok := errors.AsType[stuckError](err); ok && promise == invariant.Convergence {
			return fmt.Sprintf("%v, at %s", promise, stuck.summary)
		}
		return promise.Error()
	}
	return ""
}

// Check ends the faults, stops the etcd clients, and checks the operator's seven guarantees for every cluster of the
// scenario.
func Check(s *scene.Scene) error {
	clusters := slices.DeleteFunc(slices.Clone(s.Clusters), func(c *scene.Cluster) bool { return c.Replaced })
	err := s.EndFaults()
	for _, c := range clusters {
		c.StopClients()
		err = errors.Join(err, endSchedule(s, c))
	}
	if err != nil {
		return err
	}
	var v invariant.Verdict
	for _, c := range clusters {
		// A fault that has just ended may not show in status yet. So wait for the cluster to reach its spec, let the
		// operator reconcile once more, and check again.
		found := converge(s, c, anyObstacle)
		if found.Holds() {
			found = awaitContinuous(s, c)
		}
		if found.Holds() {
			found = convergeAgain(s, c)
		}
		v = v.And(found, readKeys(s, c, found.Holds(), true))
	}
	settled := v.Holds()
	if settled {
		v = undecided(watchAtRest(s, clusters))
	}
	v = v.And(undecided(s.ListVolumes()), undecided(downloadPoints(s)))
	h := s.History()
	v = v.And(invariant.CheckPast(h), invariant.CheckDurable(h), restorable.Check(h))
	for _, c := range clusters {
		if settled {
			v = v.And(unlessOverloaded(s, invariant.CheckRest(h, h.Clusters[c.Index], c.Obstacle)))
		}
	}
	return errors.Join(s.Ctx.Err(), errorOf(s, v))
}

// convergeAgain lets the operator reconcile a cluster that has converged, and checks that it still has.
//
// An obstacle shows in status while the operator may still be doing what it can of the spec, such as replacing an
// authority, one stage in each reconcile. So beside an obstacle this is repeated until nothing has been written. An
// operator that never stops writing uses up the rounds, and then breaks Rest.
func convergeAgain(s *scene.Scene, c *scene.Cluster) (v invariant.Verdict) {
	err := untilUnchanged(c.Fingerprints, func() (mayRepeat bool) {
		if v = undecided(awaitReconciles(s, c)); v.Holds() {
			v = converge(s, c, anyObstacle)
		}
		return v.Holds() && c.Obstacle != ""
	})
	return v.And(undecided(err))
}

// errorOf turns a verdict into an error, and attaches status.summary if the cluster did not reach its spec.
func errorOf(s *scene.Scene, v invariant.Verdict) error {
	err := v.Err()
	if errors.Is(err, invariant.Convergence) {
		return stuckError{err, s.Cluster.Summary()}
	}
	return err
}

// undecided returns the verdict for a check that could not be made because of err. If err is nil, the verdict holds.
func undecided(err error) invariant.Verdict {
	if err == nil {
		return invariant.Verdict{}
	}
	return invariant.Verdict{Undecided: []string{err.Error()}}
}

// unlessOverloaded turns a violation into an undecided verdict if the machine is too busy. It is used for the check
// that an idle cluster causes no writes, since on such a machine the operator's own time-outs cause some.
func unlessOverloaded(s *scene.Scene, v invariant.Verdict) invariant.Verdict {
	if len(v.Violations) > 0 && s.Measure().Overloaded() {
		return undecided(fmt.Errorf("%w: %s", scene.ErrOverloaded, v.Violations[0].Detail))
	}
	return v
}

func anyObstacle(recorder.History, recorder.Cluster) bool { return true }

// converge waits until a cluster has reached its spec, or is blocked by a problem that the scenario has caused and for
// which accepted returns true. It stores that problem's reason in c.Obstacle, and the members' responses in c.Reading.
func converge(s *scene.Scene, c *scene.Cluster, accepted func(recorder.History, recorder.Cluster) bool) (v invariant.Verdict) {
	s.Recorder.Sync()
	check := func(timedOut bool) error {
		h, cluster := c.Recorded()
		cluster.TimedOut = timedOut
		if c.Obstacle, v = invariant.CheckConvergence(h, cluster); len(v.Violations) == 0 {
			c.Reading = readViews(s, c)
			h, cluster = c.Recorded()
			cluster.TimedOut, cluster.Reading = timedOut, c.Reading
			c.Obstacle, v = invariant.CheckConvergence(h, cluster)
		}
		latest, _ := c.Record.Latest()
		if v.Holds() && c.Obstacle != "" && !accepted(h, cluster) {
			v.Violations = []invariant.Violation{{Promise: invariant.Convergence, Detail: "the cluster is blocked: " + history.DescribeConditions(latest.Status.Conditions)}}
		}
		// Stop waiting if there is a second cluster ID that no restore explains, or a report of lost data that no
		// fault does. Neither will go away.
		unexplained := history.ReasonOf(latest.Status.Conditions, v1alpha1.ConditionQuorumLost) == "DataLost" && !history.MajorityLost(h, cluster) && !history.DurabilityWaived(cluster)
		if !v.Holds() && (unexplained || len(cluster.IDs) > 1 && !invariant.CheckOneHistory(h).Holds()) {
			return scene.PermanentError{Err: errors.New("it never will")}
		}
		return scene.Expect(v.Holds(), "it has not")
	}
	err := s.Eventually("the cluster to reach its spec", func() error { return check(false) })
	if _, final := errors.AsType[scene.PermanentError](err); err == nil || final || check(true) == nil {
		return v
	}
	if errors.Is(err, scene.ErrOverloaded) && len(v.Violations) > 0 {
		return undecided(fmt.Errorf("%w: %s", scene.ErrOverloaded, v.Violations[0].Detail))
	}
	return v
}
