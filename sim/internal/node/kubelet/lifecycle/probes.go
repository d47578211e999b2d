package lifecycle

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// firstRetry is the initial pause before a failing probe is retried, without waiting for its periodSeconds.
const firstRetry = 10 * time.Millisecond

// startProbes runs the postStart hook and then the probes, in the background. An idle container, which runs no process,
// passes all that can be made.
func (r *Run) startProbes() {
	spec := r.Spec
	immediate := spec.StartupProbe == nil && (spec.Lifecycle == nil || spec.Lifecycle.PostStart == nil)
	if r.Container.Idle() {
		r.Started.Store(r.possible(spec.StartupProbe))
		r.Ready.Store(r.Started.Load() && r.possible(spec.ReadinessProbe))
		return
	}
	r.Started.Store(immediate)
	r.Ready.Store(immediate && spec.ReadinessProbe == nil)
	r.helpers.Go(func() {
		if spec.Lifecycle != nil && r.hook(spec.Lifecycle.PostStart) != nil {
			r.restart(nil, "FailedPostStartHook")
			return
		}
		if spec.StartupProbe != nil && !r.awaitStartup() {
			return
		}
		if r.Started.Store(true); spec.ReadinessProbe == nil {
			r.set(&r.Ready, true)
		}
		// Report the container's start only after a delay. The container usually becomes ready within it, and then one
		// pod status update covers both changes.
		r.helpers.Go(func() {
			if sleep(r.ctx, r.Speed.Scale(StatusLag)) {
				r.Changed()
			}
		})
		if spec.LivenessProbe != nil {
			r.helpers.Go(r.watchLiveness)
		}
		if spec.ReadinessProbe != nil {
			r.probe("Readiness", spec.ReadinessProbe, false, func(passing bool) bool {
				r.set(&r.Ready, passing)
				return true
			})
		}
	})
}

// possible reports whether a probe, which may be nil, could ever pass: it cannot if it names a port that the container
// lacks.
func (r *Run) possible(p *corev1.Probe) bool {
	var port intstr.IntOrString
	if p != nil && p.HTTPGet != nil {
		port = p.HTTPGet.Port
	} else if p != nil && p.TCPSocket != nil {
		port = p.TCPSocket.Port
	}
	_, ok := r.portNumber(port)
	return ok
}

func (r *Run) awaitStartup() (started bool) {
	r.probe("Startup", r.Spec.StartupProbe, false, func(passing bool) bool {
		if started = passing; !passing {
			r.restart(r.Spec.StartupProbe, fmt.Sprintf("Container %s failed startup probe, will be restarted", r.Spec.Name))
		}
		return false
	})
	return started
}

func (r *Run) watchLiveness() {
	r.probe("Liveness", r.Spec.LivenessProbe, true, func(passing bool) bool {
		if !passing {
			r.restart(r.Spec.LivenessProbe, fmt.Sprintf("Container %s failed liveness probe, will be restarted", r.Spec.Name))
		}
		return passing
	})
}

func (r *Run) set(flag *atomic.Bool, value bool) {
	if flag.Swap(value) != value {
		r.Changed()
	}
}

func (r *Run) restart(probe *corev1.Probe, why string) {
	seconds := ptr.Deref(r.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if probe != nil {
		seconds = ptr.Deref(probe.TerminationGracePeriodSeconds, seconds)
	}
	r.Stop(time.Now().Add(r.OwnSpeed().Scale(max(time.Duration(seconds)*time.Second, ShortestGrace))), why)
}

// probe runs a probe repeatedly, and calls decided whenever its success or failure threshold is met, until decided
// returns false or the container exits.
//
// Only one attempt in each period counts as a failure. While the probe is not passing it is also tried in between, so a
// container is ready as soon as it serves. The timeout is not divided by the simulator's speed, since a busy host
// responds no faster.
func (r *Run) probe(kind string, p *corev1.Probe, passing bool, decided func(passing bool) bool) {
	scaled := func(seconds int32) time.Duration { return r.Speed.Scale(time.Duration(seconds) * time.Second) }
	if !sleep(r.ctx, time.Until(r.Began.Add(scaled(p.InitialDelaySeconds)))) {
		return
	}
	period, longestRetry, retry := scaled(max(p.PeriodSeconds, 1)), scaled(max(p.PeriodSeconds, 1)), firstRetry
	due := time.Now().Add(period)
	// A program that runs in real time must not be restarted, or called unready, sooner than it really would be.
	if r.Container.RealTime() {
		period = time.Duration(max(p.PeriodSeconds, 1)) * time.Second
		due = r.Began.Add(time.Duration(p.InitialDelaySeconds)*time.Second + longestRetry)
	}
	var successes, failures int32
	var reported string
	for {
		listening := r.Endpoint.Listening()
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
				if passing, retry = true, firstRetry; !decided(true) {
					return
				}
			}
		} else if successes = 0; counts {
			// Record an Event only for the first failure or a new error. At the simulator's speed, an Event for every
			// failure would outnumber all other writes.
			if failures == 0 || err.Error() != reported {
				reported = err.Error()
				r.Recorder.Eventf(r.Pod, corev1.EventTypeWarning, "Unhealthy", "%s probe failed: %s", kind, reported)
			}
			if failures++; failures >= p.FailureThreshold {
				if passing = false; !decided(false) {
					return
				}
			}
		}
		pause := time.Until(due)
		if !passing && err != nil {
			pause, retry = min(pause, retry), min(2*retry, longestRetry)
		}
		select {
		case <-time.After(pause):
		case <-listening:
			retry = firstRetry
		case <-r.ctx.Done():
			return
		}
	}
}
