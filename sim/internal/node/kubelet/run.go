package kubelet

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// The limits of a termination message.
const (
	messageBytes  = 4096
	fallbackBytes = 2048
	fallbackLines = 80
)

// task is a process, or what stands in for one.
type task interface {
	PID() int
	Signal(syscall.Signal)
	Wait() int
}

// run is one life of a container.
type run struct {
	worker   *worker
	pod      *corev1.Pod
	spec     *corev1.Container
	endpoint *network.Endpoint
	sandbox  *sandbox // nil if the image runs idle
	id       string
	task     task
	log      *logFile
	began    time.Time

	started, ready atomic.Bool
	stopping       atomic.Bool
	verdict        atomic.Pointer[verdict]

	ctx     context.Context // ends when the task does
	helpers sync.WaitGroup  // probes, hooks and timers, which end with ctx
	done    chan struct{}
	ended   time.Time                        // set before done is closed
	result  *corev1.ContainerStateTerminated // likewise

	mu     sync.Mutex
	killAt time.Time
}

// verdict replaces the exit code of a task that the simulator ended or never began.
type verdict struct {
	code            int32
	reason, message string
}

// start returns an error if the container cannot be configured. One that cannot be executed is a run that has failed.
func (w *worker) start(ctx context.Context, c *container, image *Image) (*run, error) {
	r := &run{
		worker: w, pod: w.pod, spec: c.spec(w.pod), endpoint: w.endpoint.Load(),
		id: "sim://" + strings.ToLower(rand.Text()), began: time.Now(), done: make(chan struct{}),
	}
	number := c.restarts
	if c.current.Load() != nil {
		number++
		// A failure leaves the files as they were, and has its own event.
		_ = w.refreshProjections(ctx, true)
	}
	sandbox, err := w.newSandbox(ctx, c, image)
	if err != nil {
		return nil, err
	}
	name := filepath.Join(w.Layout.Logs(w.pod), c.name, fmt.Sprint(number, ".log"))
	if r.log, err = newLogFile(name, sandbox.unmapper()); err != nil {
		return nil, err
	}
	if image != nil {
		r.sandbox = sandbox
	}
	r.task = r.launch(c.role)
	var cancel func()
	r.ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
	if r.verdict.Load() != nil {
		r.finish(cancel)
		return r, nil
	}
	w.Recorder.Eventf(w.pod, corev1.EventTypeNormal, "Started", "Started container %s", c.name)
	r.supervise()
	go r.finish(cancel)
	return r, nil
}

func (r *run) launch(role role) task {
	idle := newIdleTask()
	if full := r.worker.fullVolume(r.spec); full != nil {
		r.task = idle
		r.failForSpace(full)
		return idle
	}
	if r.sandbox == nil {
		if role == initializer {
			idle.Signal(syscall.SIGTERM)
		}
		return idle
	}
	child, err := r.sandbox.execute(r.sandbox.command(r.spec), r.log)
	if err != nil {
		r.verdict.Store(&verdict{code: 128, reason: "StartError", message: err.Error()})
		r.worker.Recorder.Eventf(r.pod, corev1.EventTypeWarning, "Failed", "Error: %v", err)
		idle.Signal(syscall.SIGKILL)
		return idle
	}
	return child
}

func (r *run) finish(cancel func()) {
	code := r.task.Wait()
	r.mu.Lock()
	cancel()
	r.mu.Unlock()
	r.log.close()
	r.ended = time.Now()
	r.result = &corev1.ContainerStateTerminated{
		ExitCode: int32(code), Reason: "Error", ContainerID: r.id,
		StartedAt: metav1.NewTime(r.began).Rfc3339Copy(), FinishedAt: now(),
	}
	if v := r.verdict.Load(); v != nil {
		r.result.ExitCode, r.result.Reason, r.result.Message = v.code, v.reason, v.message
	} else if code == 0 {
		r.result.Reason = "Completed"
	}
	if r.result.Message == "" {
		r.result.Message = strings.ToValidUTF8(r.terminationMessage(), "\uFFFD")
	}
	r.helpers.Wait()
	close(r.done)
	r.worker.poke()
}

func (r *run) terminationMessage() string {
	if r.sandbox != nil {
		if content, _ := os.ReadFile(r.sandbox.guest.Path(r.spec.TerminationMessagePath)); len(content) > 0 {
			return string(content[max(0, len(content)-messageBytes):])
		}
	}
	if r.result.ExitCode == 0 || r.spec.TerminationMessagePolicy != corev1.TerminationMessageFallbackToLogsOnError {
		return ""
	}
	stream, err := r.log.open(context.Background(), &corev1.PodLogOptions{TailLines: new(int64(fallbackLines))})
	if err != nil {
		return err.Error()
	}
	defer stream.Close()
	tail, _ := io.ReadAll(stream) // What could be read is the best message there is.
	return string(tail[max(0, len(tail)-fallbackBytes):])
}

func (r *run) exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *run) wait() { <-r.done }

// abort kills the container, and reports the given exit in place of the true one.
func (r *run) abort(code int32, reason string) {
	r.verdict.CompareAndSwap(nil, &verdict{code: code, reason: reason})
	r.task.Signal(syscall.SIGKILL)
}

// stop runs the preStop hook, sends SIGTERM, and sends SIGKILL at the deadline. A later call can only bring that forward.
func (r *run) stop(deadline time.Time, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil || !r.killAt.IsZero() && !deadline.Before(r.killAt) {
		return
	}
	r.killAt = deadline
	r.helpers.Go(func() {
		if sleep(r.ctx, time.Until(deadline)) {
			r.task.Signal(syscall.SIGKILL)
		}
	})
	if r.stopping.Swap(true) {
		return
	}
	r.worker.Recorder.Event(r.pod, corev1.EventTypeNormal, "Killing", why)
	r.helpers.Go(func() {
		if hooks := r.spec.Lifecycle; hooks != nil && r.hook(hooks.PreStop) != nil && r.ctx.Err() == nil {
			r.worker.Recorder.Event(r.pod, corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed")
		}
		r.task.Signal(syscall.SIGTERM)
	})
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// idleTask does nothing until it is told to end.
type idleTask chan int

func newIdleTask() idleTask { return make(idleTask, 1) }

func (idleTask) PID() int    { return 0 }
func (t idleTask) Wait() int { return <-t }

func (t idleTask) Signal(sig syscall.Signal) {
	code, fatal := map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGINT: 0, syscall.SIGKILL: 137}[sig]
	if fatal {
		select {
		case t <- code:
		default:
		}
	}
}
