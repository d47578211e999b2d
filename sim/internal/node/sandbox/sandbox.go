// Package sandbox runs programs of the host in the Linux namespaces of a pod, with no privilege.
//
// A sandbox is this binary, executed again as the first process of new user, PID, network, UTS, IPC and mount
// namespaces. A process with several threads cannot enter a user namespace, so the simulator asks the sandbox to do
// whatever must be done inside. The sandbox exits when the simulator does, and the kernel then kills all its processes.
//
// It keeps programs from colliding and from changing the host by mistake. It is not a security boundary.
package sandbox

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// Pod describes a pod's namespaces.
type Pod struct {
	Hostname string
	// Address is the pod's own. Packets to the rest of its prefix leave by the [Wire].
	Address netip.Prefix
}

// Container describes a container's file system.
type Container struct {
	// Root is the host folder that becomes "/". The host's own folders appear in it read-only, wherever it has nothing
	// of its own.
	Root     string
	ReadOnly bool
	Mounts   []Mount
}

// Mount makes a file or a folder of the host appear in a container.
type Mount struct {
	// Source has no symbolic links.
	Source, Target string
	ReadOnly       bool
}

// Command is a process to start in a container.
type Command struct {
	// Args[0] is looked up in the PATH of Env. If there is no such program, Fallback is run instead, unless it is empty.
	Args, Env []string
	Fallback  string
	Dir       string
	UID, GID  int
	// Terminal makes standard input the process's controlling terminal.
	Terminal bool
}

// Wire is the simulator's end of a pod's network.
type Wire struct {
	// Frames reads and writes the Ethernet frames of the pod's interface, whose hardware address is [HardwareAddress].
	Frames *os.File
	// Listener is a TCP listener on the pod's address, inside the pod.
	Listener net.Listener
}

// HardwareAddress is that of every pod's interface.
var HardwareAddress = net.HardwareAddr{2, 0, 0, 0, 0, 1}

// Hidden reports whether a path of the host is in a folder that containers do not see, since that holds the host's own
// state and sockets.
func Hidden(name string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return slices.Contains([]string{"data", "dev", "lost+found", "media", "mnt", "proc", "run", "srv", "tmp", "var"}, top)
}
