package sim

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/process"
)

// Program is Go code that can run in a container, as a child process. Its GOMAXPROCS is 1 unless the container sets
// that variable.
//
// It shares the host's file system and network, so the kubelet rewrites its arguments and environment. An absolute
// path, bare or after "=", becomes the host path that stands for that path of the container. A wildcard or loopback
// address with a port, such as ":8080", becomes the loopback address that stands for that port of the pod. Loopback
// with a port from 32768 up stays as it is, unless its flag has "listen" or "bind" in its name, so a program can reach a
// server that the test has started on any free port. For paths and addresses that come from elsewhere, see
// [Path], [ListenAddress] and [Dial].
type Program struct {
	// Name is matched against the base name of the file that is executed.
	Name string
	// Main is the program's main function. It finds its arguments in os.Args, and returning from it exits with status
	// 0.
	Main func()
}

// Image is a container image. It has either Go programs as its Files, or an Executable of the host.
type Image struct {
	// Name is repository:tag, or a repository alone to match every tag.
	Name string
	// Tags, if set, reports which tags exist. Any other fails to pull.
	Tags func(string) bool
	// Entrypoint and Cmd are what a container's command and args replace.
	Entrypoint, Cmd []string
	// Files maps absolute paths in the image to the names of programs.
	Files map[string]string
	// Executable is a program of the host, in any language, by its path or its name in the PATH. It is the default
	// Entrypoint, and also runs in place of a container's command that has its name or that the host lacks,
	// unless the executable's folder has a program of that name.
	//
	// Such a container has Linux namespaces of its own, so it finds its mounts, ports, DNS and service account where a
	// real one does, and sees the host's programs and libraries read-only. It needs no root, and no call of [Main].
	Executable string
	// HostFiles maps absolute paths in an image with an Executable to files or folders of the host, such as the script of
	// a probe. They are read-only.
	HostFiles map[string]string
}

// Main must be the first call of main or TestMain in a binary that runs
// containers. In a container it runs the program and exits. In the parent it returns.
func Main(programs ...Program) {
	byName := map[string]func(){}
	for _, p := range programs {
		switch {
		case p.Name == "" || strings.HasPrefix(p.Name, ".") || strings.Contains(p.Name, "/"):
			panic(fmt.Sprintf("sim.Main: a program is named %q: use a plain file name", p.Name))
		case p.Main == nil:
			panic(fmt.Sprintf("sim.Main: program %q has no Main", p.Name))
		case byName[p.Name] != nil:
			panic(fmt.Sprintf("sim.Main: program %q is given twice", p.Name))
		}
		byName[p.Name] = p.Main
	}
	process.Dispatch(byName, func() {
		if container, ok := containerenv.Current(); ok {
			net.DefaultResolver = container.Resolver()
		}
	})
}

// Path returns the host path at which the calling program finds an absolute path of its container. Outside the
// simulator it returns name.
func Path(name string) string {
	if container, ok := containerenv.Current(); ok {
		return container.Path(name)
	}
	return name
}

// ListenAddress returns where the calling program must listen to serve a port
// of its pod. Outside the simulator that is ":port".
func ListenAddress(port int) (string, error) {
	if container, ok := containerenv.Current(); ok {
		return container.ListenAddress(strconv.Itoa(port))
	}
	return ":" + strconv.Itoa(port), nil
}

// Dial connects the calling program to a pod or a Service over TCP. HTTP and
// gRPC clients that honour the proxy variables need no such help. Outside the
// simulator it is a plain dial.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	if container, ok := containerenv.Current(); ok {
		return container.Dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
