package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/lifecycle"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/kubelet/podlog"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// Signal signals a running container. For SIGKILL it returns once the container has exited.
func (k *Kubelet) Signal(namespace, pod, name string, sig syscall.Signal) error {
	_, c, err := k.find(namespace, pod, name)
	if err != nil {
		return err
	}
	r := c.current.Load()
	if r == nil || r.Exited() {
		return fmt.Errorf("container %q of pod %s/%s is not running", name, namespace, pod)
	}
	r.Signal(sig)
	if sig == syscall.SIGKILL {
		r.Wait()
	}
	return nil
}

// HostPath returns the host path that stands for a path in a container, even if the container has not started yet.
func (k *Kubelet) HostPath(namespace, pod, name, file string) (string, error) {
	w, c, err := k.find(namespace, pod, name)
	if err != nil {
		return "", err
	}
	if !path.IsAbs(file) {
		return "", fmt.Errorf("%q is not an absolute path", file)
	}
	if r := c.current.Load(); r != nil && !r.Container.Idle() {
		return r.Mounts.HostPath(file), nil
	}
	endpoint := w.endpoint.Load()
	if !w.volumes.Mounted() || endpoint == nil {
		return "", fmt.Errorf("the volumes of pod %s/%s are not mounted yet", namespace, pod)
	}
	current := w.latest.Load()
	env, err := k.resolver.Variables(context.Background(), k.withAddresses(current, endpoint), c.spec(current))
	if err != nil {
		return "", err
	}
	mounts, err := w.volumes.ContainerMounts(w.containerDir(c), c.spec(current), env)
	return mounts.ForRuntime().HostPath(file), err
}

// Processes lists the process ID of each running container.
func (k *Kubelet) Processes() (pids []int) {
	for _, w := range k.matching(func(*corev1.Pod) bool { return true }) {
		for _, c := range w.containers {
			if r := c.current.Load(); r != nil && !r.Exited() && r.PID() != 0 {
				pids = append(pids, r.PID())
			}
		}
	}
	return pids
}

// Logs opens the log of a container's current or previous run, for the API server.
func (k *Kubelet) Logs(ctx context.Context, pod *corev1.Pod, opts *corev1.PodLogOptions) (io.ReadCloser, error) {
	if k.isOff(pod.Spec.NodeName) {
		return nil, apierrors.NewInternalError(fmt.Errorf("reaching node %s: %w", pod.Spec.NodeName, syscall.EHOSTUNREACH))
	}
	_, c, err := k.find(pod.Namespace, pod.Name, opts.Container)
	status, waiting := containerStatus(pod, opts.Container), ""
	if status.State.Waiting != nil {
		waiting = status.State.Waiting.Reason
	}
	var r *lifecycle.Run
	if err == nil {
		r = c.current.Load()
	}
	// While a container waits to restart, its last run is also its previous one.
	if opts.Previous && r != nil && (waiting == "" || !r.Exited()) {
		r = c.previous.Load()
	}
	if r != nil {
		return r.Log.Open(ctx, opts)
	}
	// After a resume, the runs of the earlier simulator are known only by their files.
	number := status.RestartCount
	if opts.Previous && waiting == "" {
		number--
	}
	switch log := podlog.Find(k.logFile(pod, opts.Container, number)); {
	case log != nil && (status.State.Terminated != nil || number < status.RestartCount):
		return log.Open(ctx, opts)
	case opts.Previous:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("previous terminated container %q in pod %q not found", opts.Container, pod.Name))
	case waiting == "":
		waiting = "ContainerCreating"
	}
	return nil, apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q is waiting to start: %s", opts.Container, pod.Name, waiting))
}

func (k *Kubelet) logFile(pod *corev1.Pod, container string, run int32) string {
	return filepath.Join(k.Layout.Logs(pod), container, fmt.Sprint(run, ".log"))
}

func containerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// Exec returns a function that runs a command in a running container, or attaches to the container if command is nil.
func (k *Kubelet) Exec(pod *corev1.Pod, name string, command []string) (func(context.Context, remotecommand.StreamOptions) (int, error), error) {
	var r *lifecycle.Run
	if _, c, err := k.find(pod.Namespace, pod.Name, name); err == nil {
		r = c.current.Load()
	}
	switch {
	case terminal(pod.Status.Phase):
		return nil, apierrors.NewBadRequest("cannot exec into a container in a completed pod; current phase is " + string(pod.Status.Phase))
	case r == nil || r.Exited():
		return nil, apierrors.NewInternalError(fmt.Errorf("container not found (%q)", name))
	case command == nil:
		return r.Attach, nil
	}
	return func(ctx context.Context, client remotecommand.StreamOptions) (int, error) {
		return r.Exec(ctx, command, client)
	}, nil
}

// DialPod connects to a port of a pod, for the API server's proxy.
func (k *Kubelet) DialPod(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error) {
	return k.dial(ctx, pod, port, (*network.Endpoint).Dial)
}

// DialPodLoopback connects to a port on a pod's own loopback, for port forwarding.
func (k *Kubelet) DialPodLoopback(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error) {
	return k.dial(ctx, pod, port, (*network.Endpoint).DialLoopback)
}

func (k *Kubelet) dial(ctx context.Context, pod *corev1.Pod, port int32, dial func(*network.Endpoint, context.Context, int) (net.Conn, error)) (net.Conn, error) {
	var err error = syscall.EHOSTUNREACH
	for _, w := range k.matching(func(p *corev1.Pod) bool { return p.UID == pod.UID }) {
		if endpoint := w.endpoint.Load(); endpoint != nil {
			var conn net.Conn
			if conn, err = dial(endpoint, ctx, int(port)); err == nil {
				return conn, nil
			}
		}
	}
	return nil, fmt.Errorf("dial tcp %s: connect: %w", net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port)), err)
}
