package conformance

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"

	"github.com/holdfast-etcd/holdfast/sim/internal/testprogram"
)

// transport makes the client of a remote command.
type transport func(*rest.Config, *url.URL) (remotecommand.Executor, error)

func overSPDY(config *rest.Config, at *url.URL) (remotecommand.Executor, error) {
	return remotecommand.NewSPDYExecutor(config, http.MethodPost, at)
}

func overWebSocket(config *rest.Config, at *url.URL) (remotecommand.Executor, error) {
	return remotecommand.NewWebSocketExecutor(config, http.MethodGet, at.String())
}

func podRequest(w *world, subresource string) *rest.Request {
	return w.client.CoreV1().RESTClient().Post().Namespace(w.ns).Resource("pods").Name("p").SubResource(subresource)
}

// execute runs steps in the pod "p".
func execute(w *world, over transport, streams remotecommand.StreamOptions, steps ...string) error {
	options := &corev1.PodExecOptions{
		Command: append([]string{testprogram.Path}, steps...), Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}
	return got(over(w.config, podRequest(w, "exec").VersionedParams(options, scheme.ParameterCodec).URL())).must(w.t).StreamWithContext(w.ctx, streams)
}

func checkExec(t *testing.T, over transport) {
	w := newWorld(t)
	w.start(withScratch(w.pod("p", "write=/scratch/a,mine", "say=up")))
	w.awaitLog("p", "up")
	var stdout, stderr bytes.Buffer
	err := execute(w, over, remotecommand.StreamOptions{Stdin: strings.NewReader("typed\n"), Stdout: &stdout, Stderr: &stderr}, "echo", "show=/scratch/a", "warn=careful", "exit=3")
	exit, _ := errors.AsType[utilexec.CodeExitError](err)
	same(t, "output, errors and exit code", []any{stdout.String(), stderr.String(), exit.Code}, []any{"typed\nmine\n", "careful\n", 3})
	same(t, "the log", w.awaitLog("p", "up"), "up\n")
}

func TestExecOverSPDYCarriesEveryStreamAndTheExitCode(t *testing.T) { checkExec(t, overSPDY) }
func TestExecOverAWebSocketCarriesEveryStreamAndTheExitCode(t *testing.T) {
	checkExec(t, overWebSocket)
}

func TestExecWithATerminalMergesItsOutput(t *testing.T) {
	w := newWorld(t)
	w.start(w.pod("p"))
	w.awaitReady("p")
	var screen bytes.Buffer
	require.NoError(t, execute(w, overWebSocket, remotecommand.StreamOptions{Stdout: &screen, Tty: true}, "say=a", "warn=b", "exit=0"))
	same(t, "the screen", screen.String(), "a\r\nb\r\n")
}

func TestExecNeedsARunningContainer(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p")
	pod.Spec.SchedulerName = "nobody"
	w.start(pod)
	require.ErrorContains(t, execute(w, overSPDY, remotecommand.StreamOptions{Stdout: io.Discard}), "does not have a host assigned")
}

func TestExecNeedsItsOwnRight(t *testing.T) {
	w := newWorld(t)
	w.start(w.pod("p"))
	granted(w, `{apiGroups: [""], resources: [pods], verbs: ["*"]}`)
	w.config = rest.CopyConfig(w.config)
	w.config.Impersonate.UserName = "system:serviceaccount:" + w.ns + ":robot"
	require.ErrorContains(t, execute(w, overSPDY, remotecommand.StreamOptions{Stdout: io.Discard}), `cannot create resource "pods/exec"`)
}

func TestAttachFeedsAndFollowsTheContainersOwnProcess(t *testing.T) {
	w := newWorld(t)
	pod := w.pod("p", "echo", "exit=0")
	pod.Spec.RestartPolicy, pod.Spec.Containers[0].Stdin, pod.Spec.Containers[0].StdinOnce = corev1.RestartPolicyNever, true, true
	w.start(pod)
	w.awaitReady("p")
	typed, keyboard := io.Pipe()
	screen, shown := io.Pipe()
	client := got(overWebSocket(w.config, podRequest(w, "attach").VersionedParams(&corev1.PodAttachOptions{Stdin: true, Stdout: true}, scheme.ParameterCodec).URL())).must(t)
	go func() {
		shown.CloseWithError(client.StreamWithContext(w.ctx, remotecommand.StreamOptions{Stdin: typed, Stdout: shown}))
	}()
	got(io.WriteString(keyboard, "typed\n")).must(t)
	same(t, "the echo", got(bufio.NewReader(screen).ReadString('\n')).must(t), "typed\n")
	require.NoError(t, keyboard.Close())
	w.awaitPhase("p", corev1.PodSucceeded)
	w.awaitLog("p", "typed\n")
}

func TestAPortIsForwardedThroughAWebSocket(t *testing.T) {
	w := newWorld(t)
	w.start(w.pod("p", "serve=127.0.0.1:8080", "say=up"))
	w.awaitLog("p", "up")
	dialer, ready := got(portforward.NewSPDYOverWebsocketDialer(podRequest(w, "portforward").URL(), w.config)).must(t), make(chan struct{})
	forwarder := got(portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{":8080"}, w.ctx.Done(), ready, io.Discard, io.Discard)).must(t)
	failed := make(chan error, 1)
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
	case err := <-failed:
		t.Fatal(err)
	}
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/a", got(forwarder.GetPorts()).must(t)[0].Local))
	require.NoError(t, err)
	defer response.Body.Close()
	same(t, "the answer", string(got(io.ReadAll(response.Body)).must(t)), "p /a\n")
}
