package apiserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/podport"
	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

// serveProxy serves pods/proxy and services/proxy, whose name is [scheme:]name[:port].
func (s *Server) serveProxy(c *call) error {
	scheme, name, portName, ok := utilnet.SplitSchemeNamePort(c.target.Name)
	if !ok {
		return apierrors.NewBadRequest(fmt.Sprintf("invalid proxy target %q", c.target.Name))
	}
	locate := s.locatePod
	if c.target.Resource.Resource == "services" {
		locate = s.locateService
	}
	pod, port, err := locate(c.target.Namespace, name, portName)
	if err != nil {
		return err
	}
	path := "/" + strings.Join(c.info.Parts[3:], "/")
	if path != "/" && strings.HasSuffix(c.r.URL.Path, "/") {
		path += "/"
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = cmp.Or(scheme, "http"), net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port))
			r.Out.URL.Path, r.Out.URL.RawPath = path, ""
			r.Out.Header.Del("Authorization")
		},
		Transport: &http.Transport{
			DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return s.dialPod(ctx, pod, port) },
			TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // A real server does not verify pods either.
			DisableKeepAlives: true,
		},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, apierrors.NewServiceUnavailable("error trying to reach service: "+err.Error()))
		},
	}
	proxy.ServeHTTP(c.w, c.r)
	return nil
}

func (s *Server) locatePod(namespace, name, port string) (*corev1.Pod, int32, error) {
	pod, err := s.pod(namespace, name)
	if err != nil {
		return nil, 0, err
	}
	if pod.Status.PodIP == "" {
		return nil, 0, apierrors.NewBadRequest("address not allowed")
	}
	if port == "" {
		for _, container := range pod.Spec.Containers {
			if len(container.Ports) > 0 {
				return pod, container.Ports[0].ContainerPort, nil
			}
		}
		return pod, 80, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, 0, apierrors.NewBadRequest(fmt.Sprintf("invalid port %q: a pod's port must be given by number", port))
	}
	return pod, int32(number), nil
}

// locateService returns the first pod that would be among the Service's endpoints, and the target port on that pod.
func (s *Server) locateService(namespace, name, port string) (*corev1.Pod, int32, error) {
	service, ok := store.Find[*corev1.Service](s.Store, corev1.Resource("services"), namespace, name)
	if !ok {
		return nil, 0, apierrors.NewNotFound(corev1.Resource("services"), name)
	}
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port || fmt.Sprint(p.Port) == port })
	if _, err := strconv.Atoi(port); i < 0 && err == nil {
		return nil, 0, apierrors.NewServiceUnavailable(fmt.Sprintf("no service port %s found for service %q", port, name))
	}
	if i >= 0 && len(service.Spec.Selector) > 0 {
		for _, pod := range store.All[*corev1.Pod](s.Store, pods, namespace) {
			if target, ok := podport.Number(pod, service.Spec.Ports[i].TargetPort); ok && serves(pod, service) {
				return pod, int32(target), nil
			}
		}
	}
	return nil, 0, apierrors.NewServiceUnavailable(fmt.Sprintf("no endpoints available for service %q", name))
}

func serves(pod *corev1.Pod, service *corev1.Service) bool {
	ready := podstate.ReadyAndNotDeleted(pod)
	return pod.Status.PodIP != "" && (ready || service.Spec.PublishNotReadyAddresses) &&
		labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
}
