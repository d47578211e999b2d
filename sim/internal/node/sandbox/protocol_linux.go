package sandbox

import (
	"encoding/json"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// processName is the name under which this binary is a sandbox.
	processName = "holdfast-sim-sandbox"
	// controlFD is the socket on which a sandbox receives requests. Each message there carries only files: a socket for
	// the rest of the exchange, a file that holds the request, and any standard streams.
	controlFD = 3
	// maxMessage is the size of the largest reply, and maxFiles the most files that a message carries.
	maxMessage, maxFiles = 16 << 10, 5
)

// request has Pod to set up the namespaces, a Command to start a process, or neither to get a socket.
type request struct {
	Pod     *Pod
	Command *Command
	// Container is the one to create for the command. Without it, the command joins the process Beside.
	Container *Container
	Beside    int
}

// reply answers a request. A process is answered a second time, at its exit; until then, the simulator may send the
// numbers of signals.
type reply struct {
	Error string
	// PID is the process's ID in the sandbox.
	PID      int
	ExitCode int
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	if ours, err = connOf(os.NewFile(uintptr(fds[0]), "socket")); err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}

// connOf turns a file into a connection, and closes the file.
func connOf(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func send(conn *net.UnixConn, message any, files ...*os.File) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	_, _, err = conn.WriteMsgUnix(data, rights, nil)
	return err
}

func receive(conn *net.UnixConn, message any) (files []*os.File, err error) {
	data, control := make([]byte, maxMessage), make([]byte, unix.CmsgSpace(4*maxFiles))
	n, size, _, _, err := conn.ReadMsgUnix(data, control)
	if err != nil {
		return nil, err
	}
	parts, err := unix.ParseSocketControlMessage(control[:size])
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part) // No other kind of control message is sent.
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files, errors.Join(err, json.Unmarshal(data[:n], message))
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
