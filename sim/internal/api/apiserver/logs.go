package apiserver

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/registry"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

var pods = corev1.Resource("pods")

func (s *Server) pod(namespace, name string) (*corev1.Pod, error) {
	pod, ok := store.Find[*corev1.Pod](s.Store, pods, namespace, name)
	if !ok {
		return nil, apierrors.NewNotFound(pods, name)
	}
	return pod, nil
}

// containerOf checks the name of a pod's container, and fills in an empty one if the pod has only one.
func containerOf(pod *corev1.Pod, name string) (string, error) {
	var names []string
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		names = append(names, container.Name)
	}
	switch {
	case name == "" && len(pod.Spec.Containers) == 1:
		return names[0], nil
	case name == "":
		return "", apierrors.NewBadRequest(fmt.Sprintf("a container name must be specified for pod %s, choose one of: [%s]", pod.Name, strings.Join(names, " ")))
	case !slices.Contains(names, name):
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", name, pod.Name))
	}
	return name, nil
}

// scheduledPod returns the pod that a request names, which must be on a node.
func (s *Server) scheduledPod(t registry.Target) (*corev1.Pod, error) {
	pod, err := s.pod(t.Namespace, t.Name)
	if err == nil && pod.Spec.NodeName == "" {
		err = apierrors.NewBadRequest(fmt.Sprintf("pod %s does not have a host assigned", pod.Name))
	}
	return pod, err
}

func (s *Server) dialPod(ctx context.Context, pod *corev1.Pod, port int32) (net.Conn, error) {
	return (*s.nodes.Load()).DialPod(ctx, pod, port)
}

func (s *Server) serveLog(c *call) error {
	pod, err := s.pod(c.target.Namespace, c.target.Name)
	if err != nil {
		return err
	}
	options, err := logOptions(c)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if options.Container, err = containerOf(pod, options.Container); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/plain")
	if pod.Spec.NodeName == "" {
		return nil
	}
	log, err := (*s.nodes.Load()).Logs(c.r.Context(), pod, options)
	if err != nil {
		return err
	}
	defer log.Close()
	var text io.Reader = log
	if options.LimitBytes != nil {
		text = io.LimitReader(log, *options.LimitBytes)
	}
	_, _ = io.Copy(startStream(c.w), text) // The status has been sent, so an error can only end the stream.
	return nil
}

func logOptions(c *call) (*corev1.PodLogOptions, error) {
	query := c.r.URL.Query()
	options := &corev1.PodLogOptions{Container: query.Get("container")}
	for name, flag := range map[string]*bool{"follow": &options.Follow, "previous": &options.Previous, "timestamps": &options.Timestamps} {
		if err := runtime.Convert_Slice_string_To_bool(new(query[name]), flag, nil); err != nil {
			return nil, err
		}
	}
	for name, number := range map[string]**int64{"sinceSeconds": &options.SinceSeconds, "tailLines": &options.TailLines, "limitBytes": &options.LimitBytes} {
		if err := runtime.Convert_Slice_string_To_Pointer_int64(new(query[name]), number, nil); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if *number != nil && **number < 0 {
			return nil, fmt.Errorf("%s must not be negative", name)
		}
	}
	return options, metav1.Convert_Slice_string_To_Pointer_v1_Time(new(query["sinceTime"]), &options.SinceTime, nil)
}
