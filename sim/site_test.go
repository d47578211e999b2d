package sim_test

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/holdfast-etcd/holdfast/sim"
	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

// site is a simulator, with helpers for pods in the namespace default.
type site struct {
	*sim.Cluster
	t      *testing.T
	client kubernetes.Interface
}

func newSite(t *testing.T, o sim.Options) site {
	cluster, client := startWithClient(t, o)
	return site{cluster, t, client}
}

func (s site) apply(format string, args ...any) {
	s.t.Helper()
	require.NoError(s.t, s.Apply(s.t.Context(), fmt.Appendf(nil, format, args...)))
}

// pod makes a pod with the label app=NAME and one container, "c".
func (s site) pod(name, container, spec string) {
	s.t.Helper()
	s.apply(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: {containers: [{name: c, %s}], %s}}`, name, container, spec)
}

func (s site) awaitPod(name string, holds func(*corev1.Pod) bool) (pod *corev1.Pod) {
	s.t.Helper()
	waitUntil(s.t, func() (err error) {
		if pod, err = s.client.CoreV1().Pods("default").Get(s.t.Context(), name, metav1.GetOptions{}); err == nil && !holds(pod) {
			return fmt.Errorf("the status of %s is %+v", name, pod.Status)
		}
		return err
	})
	return pod
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func inPhase(phase corev1.PodPhase) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return pod.Status.Phase == phase }
}

func (s site) awaitLog(name, text string) (log string) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		content, err := s.client.CoreV1().Pods("default").GetLogs(name, &corev1.PodLogOptions{}).DoRaw(s.t.Context())
		if log = string(content); err == nil && !strings.Contains(log, text) {
			return fmt.Errorf("the log of %s is %q, without %q", name, log, text)
		}
		return err
	})
	return log
}

// exec runs a command in a pod once that is ready, and returns its output and any error as text.
func (s site) exec(name string, command ...string) string {
	s.t.Helper()
	s.awaitPod(name, isReady)
	request := s.client.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Name(name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Command: command, Stdout: true, Stderr: true}, scheme.ParameterCodec)
	client, err := remotecommand.NewSPDYExecutor(s.Config(), http.MethodPost, request.URL())
	require.NoError(s.t, err)
	var stdout, stderr strings.Builder
	if err := client.StreamWithContext(s.t.Context(), remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}); err != nil {
		return stdout.String() + stderr.String() + err.Error()
	}
	return stdout.String() + stderr.String()
}

func (s site) shell(name, script string) string {
	s.t.Helper()
	return s.exec(name, "sh", "-c", script)
}

// reaches reports whether a pod can connect to a port of another.
func (s site) reaches(from, to string, port int) bool {
	s.t.Helper()
	address := net.JoinHostPort(s.awaitPod(to, isReady).Status.PodIP, strconv.Itoa(port))
	return s.exec(from, testprogram.Name, "try=http://"+address, "exit=0") == "reached\n"
}
