package executable

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/sandbox"
)

const (
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// nonRoot is the user of a container that must not be root and names no other, as in distroless images.
	nonRoot = 65532
	// outputDelay bounds the wait for output once a process has exited, since a child of it may hold the pipe open.
	outputDelay = time.Second
	// maxPipeBytes is the size to which a process without privileges can grow a pipe.
	maxPipeBytes = 1 << 20
)

// container is a [cri.Container] in its pod's sandbox.
type container struct {
	cri.Config
	image   cri.Image
	sandbox *sandbox.Sandbox
	files   sandbox.Container
	// main is the container's first process. It is set by Start, which comes before any Exec.
	main *sandbox.Process
}

func (*container) Idle() bool                      { return false }
func (*container) RealTime() bool                  { return true }
func (*container) OutputFilter() *strings.Replacer { return strings.NewReplacer() }

// Start runs the container's command. An image keeps its program at a path that the host need not have, so a command
// that is not found is taken for the executable.
func (c *container) Start(streams cri.Streams) (cri.Process, error) {
	image := c.image
	if len(image.Entrypoint) == 0 {
		image.Entrypoint = []string{image.Executable}
	}
	command := c.command(image.Command(c.Config), streams, true)
	return start(streams, func(files [3]*os.File) (_ *sandbox.Process, err error) {
		c.main, err = c.sandbox.Run(c.files, command, files)
		return c.main, err
	})
}

// Exec starts another command. One that names the same file as the container's own is the executable too.
func (c *container) Exec(args []string, streams cri.Streams) (cri.Process, error) {
	if len(args) == 0 || c.main == nil {
		return nil, errors.New("no command specified, or the container is not running")
	}
	command := c.command(args, streams, len(c.Command) > 0 && args[0] == c.Command[0])
	return start(streams, func(files [3]*os.File) (*sandbox.Process, error) { return c.main.Exec(command, files) })
}

// command finds the program that stands for args[0]. If own is set, that is the container's own command.
func (c *container) command(args []string, streams cri.Streams, own bool) sandbox.Command {
	command := sandbox.Command{Args: slices.Clone(args), Dir: path.Clean("/" + c.Spec.WorkingDir), Terminal: streams.Terminal}
	command.UID, command.GID = c.user()
	// An image may hold several programs, which a build leaves in one folder.
	beside, _ := exec.LookPath(filepath.Join(filepath.Dir(c.image.Executable), path.Base(args[0])))
	switch {
	case slices.ContainsFunc(c.Mounts[1:], func(m cri.Mount) bool { return strings.HasPrefix(args[0]+"/", m.ContainerPath+"/") }):
		// Nothing stands in for a file of a volume.
	case beside == c.image.Executable:
		command.Args[0] = beside // The host may have another version of the program at that path.
	case beside == "" && own:
		command.Fallback = c.image.Executable
	default:
		command.Fallback = beside
	}
	env := map[string]string{"HOME": "/", "PATH": filepath.Dir(c.image.Executable) + ":" + systemPath}
	maps.Copy(env, c.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		command.Env = append(command.Env, name+"="+env[name])
	}
	return command
}

func (c *container) user() (uid, gid int) {
	pod, own := ptr.Deref(c.Pod.Spec.SecurityContext, corev1.PodSecurityContext{}), ptr.Deref(c.Spec.SecurityContext, corev1.SecurityContext{})
	var image int64
	if ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), false) {
		image = nonRoot
	}
	return int(ptr.Deref(cmp.Or(own.RunAsUser, pod.RunAsUser), image)), int(ptr.Deref(cmp.Or(own.RunAsGroup, pod.RunAsGroup), image))
}

// process is a process of a sandbox, with the pipes from which its output is copied.
type process struct {
	*sandbox.Process
	pipes   []*os.File
	copying sync.WaitGroup
}

// start turns streams into files, and starts a process with them.
func start(streams cri.Streams, run func([3]*os.File) (*sandbox.Process, error)) (cri.Process, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	p, files := &process{}, [3]*os.File{cmp.Or(streams.Stdin, null), null, null}
	for i, to := range []io.Writer{streams.Stdout, streams.Stderr} {
		switch {
		case streams.Terminal:
			files[i+1] = streams.Stdin
		case to == nil:
		case i == 1 && to == streams.Stdout:
			files[2] = files[1]
		default:
			r, w, err := os.Pipe()
			if err != nil {
				return nil, err
			}
			defer w.Close()
			files[i+1], p.pipes = w, append(p.pipes, r)
			p.copying.Go(func() {
				defer r.Close()
				copyOutput(to, r)
			})
		}
	}
	if p.Process, err = run(files); err != nil {
		return nil, err
	}
	return p, nil
}

// copyOutput copies from a pipe until it is closed, or until its deadline and then what it still holds. If to fails, the
// process gets SIGPIPE.
func copyOutput(to io.Writer, pipe *os.File) {
	if _, err := io.Copy(to, pipe); errors.Is(err, os.ErrDeadlineExceeded) && pipe.SetReadDeadline(time.Now().Add(outputDelay)) == nil {
		rest := make([]byte, maxPipeBytes)
		n, _ := pipe.Read(rest)
		_, _ = to.Write(rest[:n])
	}
}

func (p *process) Wait() int {
	code := p.Process.Wait()
	for _, pipe := range p.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(outputDelay)) // It fails only if the copy has already ended.
	}
	p.copying.Wait()
	return code
}
