package kubelet

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// firstGlance is the first pause between the extra attempts of a probe that is not passing.
const firstGlance = 10 * time.Millisecond

// supervise runs the postStart hook and then the probes. An idle container passes them all.
func (r *run) supervise() {
	spec := r.spec
	immediate := spec.StartupProbe == nil && (spec.Lifecycle == nil || spec.Lifecycle.PostStart == nil)
	r.started.Store(r.sandbox == nil || immediate)
	r.ready.Store(r.sandbox == nil || immediate && spec.ReadinessProbe == nil)
	if r.sandbox == nil {
		return
	}
	r.helpers.Go(func() {
		if spec.Lifecycle != nil && r.hook(spec.Lifecycle.PostStart) != nil {
			r.restart(nil, "FailedPostStartHook")
			return
		}
		if spec.StartupProbe != nil && !r.awaitStartup() {
			return
		}
		if r.started.Store(true); spec.ReadinessProbe == nil {
			r.set(&r.ready, true)
		}
		// Readiness usually follows at once, and then one write of the status tells of both.
		r.helpers.Go(func() {
			if sleep(r.ctx, r.worker.Speed.Scale(statusLag)) {
				r.worker.poke()
			}
		})
		if spec.LivenessProbe != nil {
			r.helpers.Go(r.watchLiveness)
		}
		if spec.ReadinessProbe != nil {
			r.probe("Readiness", spec.ReadinessProbe, false, func(passing bool) bool {
				r.set(&r.ready, passing)
				return true
			})
		}
	})
}

func (r *run) awaitStartup() (started bool) {
	r.probe("Startup", r.spec.StartupProbe, false, func(passing bool) bool {
		if started = passing; !passing {
			r.restart(r.spec.StartupProbe, fmt.Sprintf("Container %s failed startup probe, will be restarted", r.spec.Name))
		}
		return false
	})
	return started
}

func (r *run) watchLiveness() {
	r.probe("Liveness", r.spec.LivenessProbe, true, func(passing bool) bool {
		if !passing {
			r.restart(r.spec.LivenessProbe, fmt.Sprintf("Container %s failed liveness probe, will be restarted", r.spec.Name))
		}
		return passing
	})
}

func (r *run) set(flag *atomic.Bool, value bool) {
	if flag.Swap(value) != value {
		r.worker.poke()
	}
}

func (r *run) restart(probe *corev1.Probe, why string) {
	seconds := ptr.Deref(r.pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if probe != nil {
		seconds = ptr.Deref(probe.TerminationGracePeriodSeconds, seconds)
	}
	r.stop(time.Now().Add(r.worker.Speed.Scale(max(time.Duration(seconds)*time.Second, shortestGrace))), why)
}

// probe calls decided whenever a threshold is met, until that returns false or the run ends.
//
// Only one attempt in each period counts as a failure. While the probe is not
// passing it is also tried in between, so a container is ready as soon as it
// serves. The timeout is not scaled, since a busy host answers no faster.
func (r *run) probe(kind string, p *corev1.Probe, passing bool, decided func(passing bool) bool) {
	scaled := func(seconds int32) time.Duration { return r.worker.Speed.Scale(time.Duration(seconds) * time.Second) }
	if !sleep(r.ctx, time.Until(r.began.Add(scaled(p.InitialDelaySeconds)))) {
		return
	}
	period, glance := scaled(max(p.PeriodSeconds, 1)), firstGlance
	due := time.Now().Add(period)
	var successes, failures int32
	var reported string
	for {
		listening := r.endpoint.Listening()
		ctx, cancel := context.WithTimeout(r.ctx, time.Duration(max(p.TimeoutSeconds, 1))*time.Second)
		err := r.check(ctx, p.ProbeHandler)
		cancel()
		if r.ctx.Err() != nil {
			return
		}
		counts := !time.Now().Before(due)
		if counts {
			due = time.Now().Add(period)
		}
		if err == nil {
			if successes, failures = successes+1, 0; successes >= p.SuccessThreshold {
				if passing, glance = true, firstGlance; !decided(true) {
					return
				}
			}
		} else if successes = 0; counts {
			// At the simulator's speed, an event for every failure would outnumber all other writes.
			if failures == 0 || err.Error() != reported {
				reported = err.Error()
				r.worker.Recorder.Eventf(r.pod, corev1.EventTypeWarning, "Unhealthy", "%s probe failed: %s", kind, reported)
			}
			if failures++; failures >= p.FailureThreshold {
				if passing = false; !decided(false) {
					return
				}
			}
		}
		pause := time.Until(due)
		if !passing && err != nil {
			pause, glance = min(pause, glance), min(2*glance, period)
		}
		select {
		case <-time.After(pause):
		case <-listening:
			glance = firstGlance
		case <-r.ctx.Done():
			return
		}
	}
}
