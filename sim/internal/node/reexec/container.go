package reexec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/process"
)

// container is a [cri.Container] whose processes are children of this one.
type container struct {
	cri.Config
	host      *process.Host
	pageCache *pagecache.Cache
	image     cri.Image
	// child is the configuration that is passed to each of the container's processes.
	child   containerenv.Config
	workDir string
}

func (*container) Idle() bool     { return false }
func (*container) RealTime() bool { return false }

// Start runs the container's command.
func (c *container) Start(streams cri.Streams) (cri.Process, error) {
	return c.Exec(c.image.Command(c.Config), streams)
}

// populate creates the working directory, /tmp, the termination message file and the image's programs.
func (c *container) populate(spec *corev1.Container) error {
	message := c.child.Path(cmp.Or(spec.TerminationMessagePath, corev1.TerminationMessagePathDefault))
	err := errors.Join(disk.MakeDir(c.workDir), disk.MakeDir(c.child.Path("/tmp")), disk.MakeDir(filepath.Dir(message)), os.WriteFile(message, nil, 0o666))
	for name, program := range c.image.Files {
		// Skip an image file whose path lies under a volume mount, since the volume hides it.
		if file := c.child.Path(name); file == filepath.Join(c.child.Mounts["/"], name) {
			err = errors.Join(err, disk.MakeDir(filepath.Dir(file)), os.Symlink(c.host.Executable(program), file))
		}
	}
	return err
}

// Exec starts a command of the container.
func (c *container) Exec(command []string, streams cri.Streams) (cri.Process, error) {
	if len(command) == 0 {
		return nil, errors.New("no command specified")
	}
	file, err := c.lookPath(command[0])
	if err != nil {
		return nil, fmt.Errorf("exec: %q: %w", command[0], err)
	}
	cmd := process.Command{Args: []string{file}, Dir: c.workDir, Stdin: streams.Stdin, Stdout: streams.Stdout, Stderr: streams.Stderr}
	if streams.Terminal {
		cmd.Stdout, cmd.Stderr = streams.Stdin, streams.Stdin
	}
	cmd.Env = []string{"HOME=" + c.child.Path("/"), "TMPDIR=" + c.child.Path("/tmp")}
	for i, arg := range command[1:] {
		if arg, err = c.rewrite(command[i], arg); err != nil {
			return nil, err
		}
		cmd.Args = append(cmd.Args, arg)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		entry, err := c.rewrite("", name+"="+c.Env[name])
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, entry)
	}
	cmd.Env = append(cmd.Env, c.child.Env()...)
	var child *process.Process
	c.pageCache.Launch(func() { child, err = c.host.Start(cmd) })
	if err != nil {
		return nil, err
	}
	return child, nil
}

// lookPath returns the host path of the file to execute. It accepts only the programs given to sim.Main, since any
// other file, such as a script, would run on the host unconfined.
func (c *container) lookPath(name string) (string, error) {
	if !strings.Contains(name, "/") {
		for _, file := range slices.Sorted(maps.Keys(c.image.Files)) {
			if path.Base(file) == name {
				return c.lookPath(file)
			}
		}
		return "", errors.New("executable file not found in $PATH")
	}
	file := c.child.Path(name)
	if !path.IsAbs(name) {
		file = filepath.Join(c.workDir, name)
	}
	if _, err := os.Stat(file); err != nil {
		return "", fmt.Errorf("stat %s: no such file or directory", name)
	}
	if !c.host.IsProgram(file) {
		return "", errors.New("the simulator runs only the programs that were given to sim.Main")
	}
	return file, nil
}
