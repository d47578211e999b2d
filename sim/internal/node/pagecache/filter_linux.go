package pagecache

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is the kernel's struct seccomp_notif: a system call that waits for an answer.
type call struct {
	id         uint64
	pid, _     uint32
	number     int32
	_          uint32
	_          uint64
	parameters [6]uint64
}

// answer is the kernel's struct seccomp_notif_resp. The zero value makes the call succeed without doing anything.
type answer struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// proceed lets the kernel carry out the call.
var proceed = answer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// filter is a thread that has the seccomp filter, which the processes that it starts inherit. No other thread of this
// process has it.
type filter struct {
	listener  *os.File
	work      chan func()
	closed    chan struct{}
	answering sync.WaitGroup
}

func startFilter(handle func(*call) answer) (*filter, error) {
	f, installed := &filter{work: make(chan func()), closed: make(chan struct{})}, make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with this goroutine.
		var err error
		if f.listener, err = install(); err != nil {
			installed <- err
			return
		}
		close(installed)
		for {
			select {
			case work := <-f.work:
				work()
			case <-f.closed:
				return
			}
		}
	}()
	if err := <-installed; err != nil {
		return nil, err
	}
	f.answering.Go(func() { f.serve(handle) })
	// A kernel before 5.5 accepts the filter, but cannot let a call proceed. Any later one finds that no call has this ID.
	if err := f.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(new(proceed))); !errors.Is(err, unix.ENOENT) {
		f.close()
		return nil, errors.Join(errors.New("it takes Linux 5.5"), err)
	}
	return f, nil
}

// run calls work on the filter's thread or, once that has ended, on the caller's.
func (f *filter) run(work func()) {
	done := make(chan struct{})
	select {
	case f.work <- func() { defer close(done); work() }:
		<-done
	case <-f.closed:
		work()
	}
}

func (f *filter) close() {
	close(f.closed)
	f.listener.Close()
	f.answering.Wait()
}

// serve answers calls until the listener is closed.
func (f *filter) serve(handle func(*call) answer) {
	conn, _ := f.listener.SyscallConn() // This fails only for a nil file.
	_ = conn.Read(func(fd uintptr) (done bool) {
		// Receiving blocks if no call waits, whatever the file's flags say.
		for poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}; ; {
			if _, err := unix.Poll(poll, 0); err != nil {
				continue // A signal has interrupted it.
			}
			if poll[0].Revents&unix.POLLIN == 0 {
				return false
			}
			// Receiving and answering fail only if the caller was killed or interrupted meanwhile.
			if c := new(call); ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c)) == nil {
				f.answering.Go(func() {
					a := handle(c)
					a.id = c.id
					_ = f.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
				})
			}
		}
	})
}

func (f *filter) control(request uintptr, argument unsafe.Pointer) (err error) {
	conn, _ := f.listener.SyscallConn()
	closed := conn.Control(func(fd uintptr) { err = ioctl(fd, request, argument) })
	return errors.Join(closed, err)
}

// ioctl repeats a request that a signal interrupts, since a call that is left unanswered would wait for ever.
func ioctl(fd, request uintptr, argument unsafe.Pointer) error {
	for {
		switch _, _, errno := syscall.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

// install puts the filter on the calling thread, and returns the file from which its calls are received.
func install() (*os.File, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil, errors.New("it takes amd64 or arm64")
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	code := program(arch)
	fd, _, errno := syscall.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]})))
	if errno != 0 {
		return nil, errno
	}
	if err := unix.SetNonblock(int(fd), true); err != nil {
		return nil, errors.Join(err, unix.Close(int(fd)))
	}
	return os.NewFile(fd, "seccomp"), nil
}

// program returns the filter's code. It leaves out write, which sockets and the Go runtime of the filter's own thread
// use all the time.
func program(arch uint32) []unix.SockFilter {
	// These are offsets in the kernel's struct seccomp_data.
	const numberAt, archAt, parametersAt = 0, 4, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	result := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	allow, notify := result(unix.SECCOMP_RET_ALLOW), result(unix.SECCOMP_RET_USER_NOTIF)

	code := []unix.SockFilter{load(archAt), jump(unix.BPF_JEQ, arch, 1, 0), allow, load(numberAt)}
	for _, number := range []uint32{
		unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC, unix.SYS_SYNCFS, unix.SYS_MSYNC,
		unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2, unix.SYS_FALLOCATE,
	} {
		code = append(code, jump(unix.BPF_JEQ, number, 0, 1), notify)
	}
	openings := map[uint32]uint32{unix.SYS_OPENAT: 2}
	if runtime.GOARCH == "amd64" {
		openings[sysOpen] = 1
	}
	for number, flags := range openings {
		code = append(code, jump(unix.BPF_JEQ, number, 0, 4), load(parametersAt+8*flags), jump(unix.BPF_JSET, unix.O_DSYNC, 0, 1), notify, allow)
	}
	// A sync through one of these cannot be seen. Programs fall back to the calls above when the kernel lacks them.
	for _, number := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_OPENAT2} {
		code = append(code, jump(unix.BPF_JEQ, number, 0, 1), result(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)))
	}
	return append(code, allow)
}
