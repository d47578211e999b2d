package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/containerenv"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/process"
)

// sandbox stands in for a container's namespaces, by rewriting what its programs are told.
type sandbox struct {
	host     *process.Host
	image    *Image
	endpoint *network.Endpoint
	guest    containerenv.Config
	env      map[string]string
	workDir  string
}

// newSandbox gives the container a fresh root, as each start does on a real node.
func (w *worker) newSandbox(ctx context.Context, c *container, image *Image) (*sandbox, error) {
	spec, endpoint := c.spec(w.pod), w.endpoint.Load()
	env, err := w.environment(ctx, w.withAddresses(w.pod, endpoint), spec)
	if err != nil {
		return nil, err
	}
	dir := w.containerDir(c)
	mounts, err := resolveMounts(dir, spec, *w.mounted.Load(), env)
	if err != nil {
		return nil, err
	}
	s := &sandbox{host: w.Host, image: image, endpoint: endpoint, env: env, guest: containerenv.Config{
		Mounts: hostPaths(mounts), Proxy: w.Network.ProxyAddress(), Token: endpoint.Token(), Speed: float64(w.Speed),
	}}
	if _, set := env["HOSTNAME"]; !set {
		env["HOSTNAME"] = network.Hostname(w.pod)
	}
	if err := disk.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := makeMounts(mounts); err != nil || image == nil {
		return s, err
	}
	s.workDir = s.guest.Path(spec.WorkingDir)
	return s, s.populate(spec)
}

func (w *worker) containerDir(c *container) string {
	return filepath.Join(w.Layout.Pod(w.latest.Load()), "containers", c.name)
}

func (s *sandbox) populate(spec *corev1.Container) error {
	message := s.guest.Path(cmp.Or(spec.TerminationMessagePath, corev1.TerminationMessagePathDefault))
	err := errors.Join(disk.MakeDir(s.workDir), disk.MakeDir(s.guest.Path("/tmp")), disk.MakeDir(filepath.Dir(message)), os.WriteFile(message, nil, 0o666))
	for name, program := range s.image.Files {
		// A volume that is mounted over a file hides it.
		if file := s.guest.Path(name); file == filepath.Join(s.guest.Mounts["/"], name) {
			err = errors.Join(err, disk.MakeDir(filepath.Dir(file)), os.Symlink(s.host.Executable(program), file))
		}
	}
	return err
}

// command combines the image's and the container's, and expands the container's part.
func (s *sandbox) command(spec *corev1.Container) []string {
	expanded := func(words []string) (out []string) {
		for _, word := range words {
			word, _ = expand(word, s.env)
			out = append(out, word)
		}
		return out
	}
	switch {
	case len(spec.Command) > 0:
		return expanded(slices.Concat(spec.Command, spec.Args))
	case len(spec.Args) > 0:
		return slices.Concat(s.image.Entrypoint, expanded(spec.Args))
	}
	return slices.Concat(s.image.Entrypoint, s.image.Cmd)
}

// execute starts a command of the container.
func (s *sandbox) execute(command []string, output io.Writer) (*process.Process, error) {
	if len(command) == 0 {
		return nil, errors.New("no command specified")
	}
	file, err := s.lookPath(command[0])
	if err != nil {
		return nil, fmt.Errorf("exec: %q: %w", command[0], err)
	}
	c := process.Command{Args: []string{file}, Dir: s.workDir, Output: output}
	c.Env = []string{"HOME=" + s.guest.Path("/"), "TMPDIR=" + s.guest.Path("/tmp")}
	for i, arg := range command[1:] {
		if arg, err = s.rewrite(command[i], arg); err != nil {
			return nil, err
		}
		c.Args = append(c.Args, arg)
	}
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		entry, err := s.rewrite("", name+"="+s.env[name])
		if err != nil {
			return nil, err
		}
		c.Env = append(c.Env, entry)
	}
	c.Env = append(c.Env, s.guest.Env()...)
	return s.host.Start(c)
}

// lookPath finds only programs. Any other file, such as a script, would run on the host unconfined.
func (s *sandbox) lookPath(name string) (string, error) {
	if !strings.Contains(name, "/") {
		for _, file := range slices.Sorted(maps.Keys(s.image.Files)) {
			if path.Base(file) == name {
				return s.lookPath(file)
			}
		}
		return "", errors.New("executable file not found in $PATH")
	}
	file := s.guest.Path(name)
	if !path.IsAbs(name) {
		file = filepath.Join(s.workDir, name)
	}
	if _, err := os.Stat(file); err != nil {
		return "", fmt.Errorf("stat %s: no such file or directory", name)
	}
	if !s.host.IsProgram(file) {
		return "", errors.New("the simulator runs only the programs that were given to sim.Main")
	}
	return file, nil
}

// address matches host:port, alone or in a URL, as a whole item of a list.
var address = regexp.MustCompile(`^([a-z]+://)?(|[a-z]+|[0-9.]+|\[[0-9a-f:]+\]):([0-9]{1,5})(/.*)?$`)

// rewrite moves the paths and listen addresses in one argument or variable
// onto the host. before is the previous argument, which may be this one's flag.
func (s *sandbox) rewrite(before, text string) (string, error) {
	key, value, found := strings.Cut(text, "=")
	if key += "="; !found || path.IsAbs(text) {
		key, value = "", text
	}
	if path.IsAbs(value) {
		mapped := s.guest.Path(value)
		if strings.HasSuffix(value, "/") {
			mapped += "/"
		}
		return key + mapped, nil
	}
	flag := strings.ToLower(cmp.Or(key, before))
	items := strings.Split(value, ",")
	for i, item := range items {
		if m := address.FindStringSubmatch(item); m != nil && s.isLocal(strings.Trim(m[2], "[]"), flag) {
			port, _ := strconv.Atoi(m[3]) // It matched as digits.
			local, err := s.endpoint.ListenAddress(port)
			if err != nil {
				return "", err
			}
			items[i] = m[1] + local + m[4]
		}
	}
	return key + strings.Join(items, ","), nil
}

// isLocal takes the pod's own address for a place to listen only if the flag says so, since it is also what a pod advertises.
func (s *sandbox) isLocal(host, flag string) bool {
	switch host {
	case "", "0.0.0.0", "::", "localhost", "127.0.0.1", "::1":
		return true
	}
	return host == s.endpoint.IP() && (strings.Contains(flag, "listen") || strings.Contains(flag, "bind"))
}

// unmapper turns the host's paths in a program's output back into the container's.
func (s *sandbox) unmapper() *strings.Replacer {
	mounts := s.guest.Mounts
	var pairs []string
	for _, at := range slices.SortedFunc(maps.Keys(mounts), func(a, b string) int { return len(mounts[b]) - len(mounts[a]) }) {
		pairs = append(pairs, mounts[at]+"/", strings.TrimSuffix(at, "/")+"/", mounts[at], at)
	}
	return strings.NewReplacer(pairs...)
}
