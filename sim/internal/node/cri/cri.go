// Package cri is the interface between the kubelet and a container runtime, as the CRI is in Kubernetes. The kubelet
// decides what runs and when. A runtime decides what an image is and how a command of it is executed.
package cri

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
)

// Runtime creates containers from images. Its methods are safe for concurrent use.
type Runtime interface {
	// HasImage reports whether an image can be pulled. The result for a given reference never changes.
	HasImage(reference string) bool
	// Create prepares a container for one run, without starting it. The image is one that HasImage has accepted.
	Create(Config) (Container, error)
}

// Config describes a container as the kubelet has resolved it.
type Config struct {
	Pod *corev1.Pod
	// Spec is the container as written in the pod's spec. Command, Args, Env and Mounts below replace its fields.
	Spec *corev1.Container
	// Init is true for an init container that is not a sidecar.
	Init bool
	// Command and Args are those of the spec, with each $(VAR) expanded.
	Command, Args []string
	Env           map[string]string
	// Mounts begins with the container's root, which does not exist yet. The host paths of the others are ready.
	Mounts Mounts
	// Endpoint holds the pod's address and ports.
	Endpoint *network.Endpoint
}

// Container is a container that has been created for one run.
type Container interface {
	// Start starts the container's command.
	Start(Streams) (Process, error)
	// Exec starts another command in the container, for a probe, a hook or a client.
	Exec(command []string, streams Streams) (Process, error)
	// Idle reports that the container only pretends to run. It then passes every probe, and its hooks are skipped.
	Idle() bool
	// RealTime reports that the program knows nothing of the simulator's speed, so it must be given its full time to
	// start and to stop.
	RealTime() bool
	// OutputFilter returns the replacements that turn host paths in the container's output back into the container's
	// paths.
	OutputFilter() *strings.Replacer
}

// Streams are the standard streams of a process. One that is nil is the null device.
type Streams struct {
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Terminal says that Stdin is a terminal, to which the output goes too.
	Terminal bool
}

// Image is a container image. It has the fields of sim.Image, which describes them.
type Image struct {
	Name            string
	Tags            func(string) bool
	Entrypoint, Cmd []string
	Files           map[string]string
	Executable      string
	HostFiles       map[string]string
}

// Command combines a container's command and arguments with the image's, by the rules of Kubernetes.
func (i Image) Command(c Config) []string {
	switch {
	case len(c.Command) > 0:
		return slices.Concat(c.Command, c.Args)
	case len(c.Args) > 0:
		return slices.Concat(i.Entrypoint, c.Args)
	}
	return slices.Concat(i.Entrypoint, i.Cmd)
}

// Process is a command that has been started. Its starter must call Wait once.
type Process interface {
	// PID returns the process ID on the host, or 0 if there is no real process.
	PID() int
	// Signal sends a signal, or does nothing if the process has exited.
	Signal(syscall.Signal)
	// Wait waits for the exit and returns its code.
	Wait() int
}

// Mount makes a file or folder of the host appear at a path in a container.
type Mount struct {
	ContainerPath, HostPath string
	ReadOnly                bool
}

// Mounts are all the mounts of a container, with its root first.
type Mounts []Mount

// Table returns the host path of each mount by its path in the container.
func (mounts Mounts) Table() map[string]string {
	table := map[string]string{}
	for _, m := range mounts {
		table[m.ContainerPath] = m.HostPath
	}
	return table
}

// HostPath returns where an absolute path of the container is on the host.
func (mounts Mounts) HostPath(name string) string {
	return containerenv.Config{Mounts: mounts.Table()}.Path(name)
}
