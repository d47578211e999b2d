// Package lifecycle takes one run of a container from its start to its exit: its hooks, its probes, its graceful stop
// and its termination message.
package lifecycle

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podlog"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// These are Kubernetes' limits on a termination message, and on the part of the log that FallbackToLogsOnError uses in
// its place.
const (
	messageBytes  = 4096
	fallbackBytes = 2048
	fallbackLines = 80
)

// These periods are those of real Kubernetes, before division by the simulator's speed.
const (
	// ShortestGrace is the grace period that a container gets even from a forced deletion.
	ShortestGrace = 2 * time.Second
	// StatusLag is how long a real kubelet may take to notice that a container has changed.
	StatusLag = time.Second
)

// Config describes the container to run, and its pod.
type Config struct {
	Pod       *corev1.Pod
	Spec      *corev1.Container
	Container cri.Container
	Mounts    cri.Mounts
	Endpoint  *network.Endpoint
	// Log receives the container's output, and is closed at its exit.
	Log *podlog.File
	// Began is when the kubelet began creating the container.
	Began time.Time
	// FullMount, if set, is a volume with no space left. The run then fails without starting its command.
	FullMount *corev1.VolumeMount
	Speed     controller.Speed
	Recorder  record.EventRecorder
	// Changed is called when the container's status may have changed. It must not block.
	Changed func()
}

// Run is one execution of a container, from its start to its exit. A restart is a new Run.
type Run struct {
	Config
	// ID is the container ID that the pod's status shows.
	ID string
	// Started and Ready are the results of the startup and readiness probes.
	Started, Ready atomic.Bool
	// Ended and Result describe the exit. They may be read once Exited reports true.
	Ended  time.Time
	Result *corev1.ContainerStateTerminated

	process cri.Process
	output  output
	// stdin feeds the process, if its spec asks for that.
	stdin    *os.File
	stopping atomic.Bool
	override atomic.Pointer[exitOverride]

	// ctx ends when the process exits.
	ctx context.Context
	// helpers counts the goroutines of probes, hooks and timers, which all end with ctx.
	helpers sync.WaitGroup
	done    chan struct{}

	mu     sync.Mutex
	killAt time.Time
}

// Start starts the container's command and its probes. If the command cannot be started, the run has already exited.
func Start(ctx context.Context, config Config) *Run {
	r := &Run{Config: config, ID: "sim://" + strings.ToLower(rand.Text()), done: make(chan struct{})}
	r.output = output{log: r.Log, attached: map[chan []byte]bool{}}
	r.launch()
	var cancel func()
	r.ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
	if r.override.Load() != nil {
		r.finish(cancel)
		return r
	}
	r.Recorder.Eventf(r.Pod, corev1.EventTypeNormal, "Started", "Started container %s", r.Spec.Name)
	r.startProbes()
	go r.finish(cancel)
	return r
}

// launch starts the container's process. If that fails, it substitutes a placeholder process that has already been
// killed, and records the exit code and reason to report.
func (r *Run) launch() {
	r.process = cri.NewIdleProcess()
	if r.FullMount != nil {
		r.FailForSpace(r.FullMount)
		return
	}
	process, err := r.startProcess()
	if err != nil {
		r.override.Store(&exitOverride{code: 128, reason: "StartError", message: err.Error()})
		r.Recorder.Eventf(r.Pod, corev1.EventTypeWarning, "Failed", "Error: %v", err)
		r.process.Signal(syscall.SIGKILL)
		return
	}
	r.process = process
}

func (r *Run) startProcess() (_ cri.Process, err error) {
	streams := cri.Streams{Stdout: &r.output, Stderr: &r.output}
	if r.Spec.Stdin {
		if streams.Stdin, r.stdin, err = os.Pipe(); err != nil {
			return nil, err
		}
		defer streams.Stdin.Close()
	}
	return r.Container.Start(streams)
}

// OwnSpeed returns the speed by which the time that the container has to start and to stop is divided.
func (r *Run) OwnSpeed() controller.Speed {
	if r.Container.RealTime() {
		return 1
	}
	return r.Speed
}

// exitOverride is the exit code and reason to report for a process that the simulator killed or could not start.
type exitOverride struct {
	code            int32
	reason, message string
}

func (r *Run) finish(cancel func()) {
	code := r.process.Wait()
	r.mu.Lock()
	cancel()
	r.mu.Unlock()
	r.Log.Close()
	r.stdin.Close() // It may be nil.
	r.Ended = time.Now()
	r.Result = &corev1.ContainerStateTerminated{
		ExitCode: int32(code), Reason: "Error", ContainerID: r.ID,
		StartedAt: metav1.NewTime(r.Began).Rfc3339Copy(), FinishedAt: metav1.Now().Rfc3339Copy(),
	}
	if v := r.override.Load(); v != nil {
		r.Result.ExitCode, r.Result.Reason, r.Result.Message = v.code, v.reason, v.message
	} else if code == 0 {
		r.Result.Reason = "Completed"
	}
	if r.Result.Message == "" {
		r.Result.Message = strings.ToValidUTF8(r.terminationMessage(), "\uFFFD")
	}
	r.helpers.Wait()
	close(r.done)
	r.Changed()
}

func (r *Run) terminationMessage() string {
	if !r.Container.Idle() {
		if content, _ := os.ReadFile(r.Mounts.HostPath(r.Spec.TerminationMessagePath)); len(content) > 0 {
			return string(content[max(0, len(content)-messageBytes):])
		}
	}
	if r.Result.ExitCode == 0 || r.Spec.TerminationMessagePolicy != corev1.TerminationMessageFallbackToLogsOnError {
		return ""
	}
	stream, err := r.Log.Open(context.Background(), &corev1.PodLogOptions{TailLines: new(int64(fallbackLines))})
	if err != nil {
		return err.Error()
	}
	defer stream.Close()
	tail, _ := io.ReadAll(stream) // What could be read is the best message there is.
	return string(tail[max(0, len(tail)-fallbackBytes):])
}

// Exited reports whether the process, its probes and its hooks have all ended.
func (r *Run) Exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Wait blocks until Exited is true.
func (r *Run) Wait() { <-r.done }

// PID returns the process ID on the host, or 0 for a container that only pretends to run.
func (r *Run) PID() int { return r.process.PID() }

// Signal sends a signal to the container's process.
func (r *Run) Signal(sig syscall.Signal) { r.process.Signal(sig) }

// FailForSpace ends the container as if a write to a full volume had made it exit.
func (r *Run) FailForSpace(m *corev1.VolumeMount) {
	fmt.Fprintf(r.Log, "write %s: no space left on device\n", m.MountPath)
	r.Abort(1, "Error")
}

// Abort kills the container, and reports the given exit code and reason in place of the real ones.
func (r *Run) Abort(code int32, reason string) {
	r.override.CompareAndSwap(nil, &exitOverride{code: code, reason: reason})
	r.process.Signal(syscall.SIGKILL)
}

// Stop runs the preStop hook, sends SIGTERM, and sends SIGKILL at the deadline. A later call can only make the deadline
// earlier.
func (r *Run) Stop(deadline time.Time, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil || !r.killAt.IsZero() && !deadline.Before(r.killAt) {
		return
	}
	r.killAt = deadline
	r.helpers.Go(func() {
		if sleep(r.ctx, time.Until(deadline)) {
			r.process.Signal(syscall.SIGKILL)
		}
	})
	if r.stopping.Swap(true) {
		return
	}
	r.Recorder.Event(r.Pod, corev1.EventTypeNormal, "Killing", why)
	r.helpers.Go(func() {
		if hooks := r.Spec.Lifecycle; hooks != nil && r.hook(hooks.PreStop) != nil && r.ctx.Err() == nil {
			r.Recorder.Event(r.Pod, corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed")
		}
		r.process.Signal(syscall.SIGTERM)
	})
}

// sleep waits for d, and reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
