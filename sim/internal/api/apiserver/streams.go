package apiserver

import (
	"context"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/streams"
)

// serveExec serves pods/exec and pods/attach.
func (s *Server) serveExec(c *call) error {
	query := c.r.URL.Query()
	pod, err := s.scheduledPod(c.target)
	if err != nil {
		return err
	}
	container, err := containerOf(pod, query.Get("container"))
	if err != nil {
		return err
	}
	asked := func(name string) (on bool) {
		_ = runtime.Convert_Slice_string_To_bool(new(query[name]), &on, nil) // It takes any text.
		return on
	}
	wanted := streams.Wanted{Stdin: asked("stdin"), Stdout: asked("stdout"), Stderr: asked("stderr"), TTY: asked("tty")}
	command := query["command"]
	switch {
	case c.target.Subresource == "attach":
		command = nil
	case len(command) == 0:
		return apierrors.NewBadRequest("you must specify at least one command for the container")
	}
	if !wanted.Stdin && !wanted.Stdout && !wanted.Stderr {
		return apierrors.NewBadRequest("you must specify at least 1 of stdin, stdout, stderr")
	}
	run, err := (*s.nodes.Load()).Exec(pod, container, command)
	if err != nil {
		return err
	}
	streams.Command(c.w, c.r, wanted, run)
	return nil
}

// servePortForward serves pods/portforward.
func (s *Server) servePortForward(c *call) error {
	pod, err := s.scheduledPod(c.target)
	if err != nil {
		return err
	}
	streams.PortForward(c.w, c.r, pod.Name, func(ctx context.Context, port int32) (net.Conn, error) {
		return (*s.nodes.Load()).DialPodLoopback(ctx, pod, port)
	})
	return nil
}
