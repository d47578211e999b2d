package kubeworld

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
)

// hostRoot is where a helper pod has its node's root file system mounted.
const hostRoot = "/host"

// helpers are the privileged pods through which scenarios reach a node's files and processes. There is one on each node
// that has been needed, and they have a namespace of their own.
type helpers struct {
	mu        sync.Mutex
	namespace string
	running   map[string]bool
}

// Close deletes the helper pods, by deleting their namespace.
func (p *Provider) Close(ctx context.Context) error {
	if p.helpers.namespace == "" {
		return nil
	}
	return p.client.CoreV1().Namespaces().Delete(ctx, p.helpers.namespace, metav1.DeleteOptions{})
}

// helperOn makes sure that a helper pod, named after the node, is running on it, and returns the pod's namespace.
func (s *shared) helperOn(ctx context.Context, node string) (string, error) {
	h := &s.helpers
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.namespace == "" {
		namespace, err := s.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			GenerateName: "holdfast-nodes-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "privileged"},
		}}, metav1.CreateOptions{})
		if err != nil {
			return "", err
		}
		h.namespace, h.running = namespace.Name, map[string]bool{}
	}
	pods := s.client.CoreV1().Pods(h.namespace)
	var last error
	err := wait.PollUntilContextTimeout(ctx, s.Pace().Poll, s.Pace().Timeout, true, func(ctx context.Context) (bool, error) {
		if !h.running[node] {
			pod, err := pods.Get(ctx, node, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				// Creating the pod fails until the new namespace has its default ServiceAccount, so errors are retried.
				pod, err = pods.Create(ctx, s.helperPod(node), metav1.CreateOptions{})
			}
			last, h.running[node] = err, err == nil && pod.Status.Phase == corev1.PodRunning
		}
		return h.running[node], nil
	})
	if err != nil {
		return "", fmt.Errorf("pod %s/%s of image %s did not start (%v): %w", h.namespace, node, s.NodeImage, last, err) //nolint:errorlint // last may be nil
	}
	return h.namespace, nil
}

func (s *shared) helperPod(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec: corev1.PodSpec{
			NodeName: node, HostPID: true, TerminationGracePeriodSeconds: new(int64(0)), AutomountServiceAccountToken: new(false),
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Volumes:     []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}}},
			Containers: []corev1.Container{{
				Name: "helper", Image: s.NodeImage, ImagePullPolicy: corev1.PullIfNotPresent, Command: []string{"sleep", "86400"},
				SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				VolumeMounts:    []corev1.VolumeMount{{Name: "host", MountPath: hostRoot, MountPropagation: new(corev1.MountPropagationHostToContainer)}},
			}},
		},
	}
}

// stream runs a fixed shell script in the privileged pod on a node. args are passed as $1, $2 and so on, so that the
// shell never interprets them as code.
func (s *shared) stream(ctx context.Context, node string, in io.Reader, out io.Writer, script string, args ...string) error {
	namespace, err := s.helperOn(ctx, node)
	if err != nil {
		return err
	}
	url := s.client.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Name(node).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{
			Command: append([]string{"sh", "-ec", script, "sh"}, args...), Stdin: in != nil, Stdout: true, Stderr: true,
		}, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutor(s.config, http.MethodPost, url)
	if err != nil {
		return err
	}
	var complaints bytes.Buffer
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: in, Stdout: out, Stderr: &complaints}); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return fmt.Errorf("on node %s, %q %q: %w: %s", node, script, args, err, &complaints)
	}
	return nil
}

func (s *shared) run(ctx context.Context, node, script string, args ...string) (string, error) {
	var out bytes.Buffer
	if err := s.stream(ctx, node, nil, &out, script, args...); err != nil {
		return "", err
	}
	return out.String(), nil
}
