package lifecycle

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/podport"
)

// hook runs a lifecycle hook, which may be nil.
func (r *Run) hook(h *corev1.LifecycleHandler) error {
	switch {
	case h == nil || r.Container.Idle():
		return nil
	case h.Sleep != nil:
		sleep(r.ctx, r.Speed.Scale(time.Duration(h.Sleep.Seconds)*time.Second))
		return nil
	}
	return r.check(r.ctx, corev1.ProbeHandler{Exec: h.Exec, HTTPGet: h.HTTPGet, TCPSocket: h.TCPSocket})
}

// check makes one attempt at a probe or a hook. It always connects to the pod, whatever host the probe or hook names.
func (r *Run) check(ctx context.Context, h corev1.ProbeHandler) error {
	switch {
	case h.Exec != nil:
		return r.checkExec(ctx, h.Exec.Command)
	case h.HTTPGet != nil:
		return r.checkHTTP(ctx, h.HTTPGet)
	case h.GRPC != nil:
		return r.checkGRPC(ctx, h.GRPC)
	case h.TCPSocket != nil:
		conn, err := r.dial(ctx, h.TCPSocket.Port)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return nil
}

// portNumber resolves a probe's port. A name must be that of one of the container's own ports.
func (r *Run) portNumber(port intstr.IntOrString) (int, bool) {
	return podport.Number(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{*r.Spec}}}, port)
}

func (r *Run) dial(ctx context.Context, port intstr.IntOrString) (net.Conn, error) {
	number, ok := r.portNumber(port)
	if !ok {
		return nil, fmt.Errorf("port %s not found", port.StrVal)
	}
	conn, err := r.Endpoint.Dial(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("dial tcp %s: connect: %w", r.address(port), err)
	}
	return conn, nil
}

func (r *Run) address(port intstr.IntOrString) string {
	number, _ := r.portNumber(port) // dial reports a name that is unknown.
	return net.JoinHostPort(r.Endpoint.IP(), strconv.Itoa(number))
}

func (r *Run) checkExec(ctx context.Context, command []string) error {
	var output bytes.Buffer
	child, err := r.Container.Exec(command, cri.Streams{Stdout: &output, Stderr: &output})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { child.Signal(syscall.SIGKILL) })()
	if code := child.Wait(); code != 0 {
		return fmt.Errorf("exit status %d: %.1024s", code, r.Container.OutputFilter().Replace(output.String()))
	}
	return nil
}

func (r *Run) checkHTTP(ctx context.Context, get *corev1.HTTPGetAction) error {
	scheme := "http"
	if get.Scheme == corev1.URISchemeHTTPS {
		scheme = "https"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+r.address(get.Port)+"/"+strings.TrimPrefix(get.Path, "/"), nil)
	if err != nil {
		return err
	}
	req.Header.Set("User-Agent", "kube-probe/1.34")
	for _, header := range get.HTTPHeaders {
		req.Header.Set(header.Name, header.Value)
	}
	req.Host = req.Header.Get("Host")
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return r.dial(ctx, get.Port) },
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // as in a real kubelet
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("Get %q: %w", req.URL, err) //nolint:staticcheck // net/http's wording
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusOK || resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", resp.StatusCode)
	}
	return nil
}

func (r *Run) checkGRPC(ctx context.Context, action *corev1.GRPCAction) error {
	port := intstr.FromInt32(action.Port)
	conn, err := grpc.NewClient("passthrough:///"+r.address(port), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return r.dial(ctx, port) }))
	if err != nil {
		return err
	}
	defer conn.Close()
	resp, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: ptr.Deref(action.Service, "")})
	if err == nil && resp.Status != grpc_health_v1.HealthCheckResponse_SERVING {
		return fmt.Errorf("service unhealthy (responded with %q)", resp.Status)
	}
	return err
}
