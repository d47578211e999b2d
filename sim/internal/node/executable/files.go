package executable

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/cri"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/network"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/sandbox"
)

// prepare fills the container's root folder, and lists its mounts.
func (c *container) prepare() error {
	root := c.Mounts[0].HostPath
	var err error
	for _, dir := range []string{"dev", "etc", "run", "tmp", "var/lib", "var/log", "var/tmp", "usr/local/bin"} {
		err = errors.Join(err, disk.MakeDir(filepath.Join(root, dir)))
	}
	if err = errors.Join(err, os.Symlink("../run", filepath.Join(root, "var/run"))); err != nil {
		return err
	}
	message := path.Clean("/" + c.Spec.TerminationMessagePath)
	for name, content := range c.settings(message) {
		file := disk.Confine(root, name)
		err = errors.Join(err, disk.MakeDir(filepath.Dir(file)), os.WriteFile(file, []byte(content), 0o644))
	}
	// A script may call the program by its name alone, or at either of the places where images keep one.
	name := filepath.Base(c.image.Executable)
	for _, dir := range []string{"/", "/usr/local/bin"} {
		if at := filepath.Join(dir, name); at != c.image.Executable && c.image.HostFiles[at] == "" && !c.mounts(at) && !strings.HasPrefix(path.Clean(c.Spec.WorkingDir)+"/", at+"/") {
			err = errors.Join(err, os.Symlink(c.image.Executable, filepath.Join(root, at)))
		}
	}
	if err != nil {
		return err
	}

	// The termination message is a mount of its own, so that it can be written when the root is read-only.
	mounts := append(slices.Clone(c.Mounts), cri.Mount{ContainerPath: message, HostPath: c.Mounts.HostPath(message)})
	if _, missing := os.Stat(c.Mounts.HostPath(message)); missing != nil {
		mounts = mounts[:len(mounts)-1] // It is in a volume.
	}
	installed, err := installation(c.image.Executable)
	for _, dir := range installed {
		if c.mounts(dir) {
			return fmt.Errorf("a volume is mounted in %s, where the host has the image's executable: move the executable", dir)
		}
		mounts = append(mounts, cri.Mount{ContainerPath: dir, HostPath: dir, ReadOnly: true})
	}
	for name, source := range c.image.HostFiles {
		around := func(m cri.Mount) bool { return strings.HasPrefix(name+"/", m.ContainerPath+"/") }
		if slices.ContainsFunc(c.Mounts[1:], around) {
			continue // A volume hides what the image has at its place.
		}
		// One mount inside another would leave its mount point in a folder of the host.
		if i := slices.IndexFunc(mounts, func(m cri.Mount) bool { return around(m) || strings.HasPrefix(m.ContainerPath, name+"/") }); i >= 0 {
			return fmt.Errorf("the image's %s overlaps with the mount at %s: give the image its files one by one", name, mounts[i].ContainerPath)
		}
		mounts = append(mounts, cri.Mount{ContainerPath: name, HostPath: source, ReadOnly: true})
	}
	for _, m := range mounts {
		source, failed := filepath.EvalSymlinks(m.HostPath)
		err = errors.Join(err, failed)
		c.files.Mounts = append(c.files.Mounts, sandbox.Mount{Source: source, Target: m.ContainerPath, ReadOnly: m.ReadOnly})
	}
	c.files.Root, c.files.Mounts = c.files.Mounts[0].Source, c.files.Mounts[1:]
	c.files.ReadOnly = c.Spec.SecurityContext != nil && ptr.Deref(c.Spec.SecurityContext.ReadOnlyRootFilesystem, false)
	return err
}

// mounts reports whether a volume is mounted at or below a path.
func (c *container) mounts(name string) bool {
	return slices.ContainsFunc(c.Mounts, func(m cri.Mount) bool { return strings.HasPrefix(m.ContainerPath+"/", name+"/") })
}

// settings returns the files that a container runtime writes into a container, by their paths.
func (c *container) settings(message string) map[string]string {
	domain, server := c.Endpoint.DNS()
	hostname := network.Hostname(c.Pod)
	names := hostname
	if c.Pod.Spec.Subdomain != "" {
		names = fmt.Sprintf("%s.%s.%s.svc.%s %[1]s", hostname, c.Pod.Spec.Subdomain, c.Pod.Namespace, domain)
	}
	hosts := fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%s %s\n", c.Endpoint.IP(), names)
	for _, alias := range c.Pod.Spec.HostAliases {
		hosts += fmt.Sprintln(alias.IP, strings.Join(alias.Hostnames, " "))
	}
	uid, gid := c.user()
	return map[string]string{
		message:              "",
		"/etc/hostname":      hostname + "\n",
		"/etc/hosts":         hosts,
		"/etc/resolv.conf":   fmt.Sprintf("search %s.svc.%s svc.%[2]s %[2]s\nnameserver %s\noptions ndots:5\n", c.Pod.Namespace, domain, server),
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"/etc/passwd":        fmt.Sprintf("root:x:0:0::/:/bin/sh\ncontainer:x:%d:%d::/:/bin/sh\n", uid, gid),
		"/etc/group":         fmt.Sprintf("root:x:0:\ncontainer:x:%d:\n", gid),
	}
}

// installation returns what must be mounted for an executable that lies in a folder which containers do not see, such
// as /tmp: the folder that has it, or the one above if that is named bin, since its libraries are then beside that.
func installation(executable string) (needed []string, err error) {
	resolved, err := filepath.EvalSymlinks(executable)
	for _, file := range slices.Compact([]string{executable, resolved}) {
		if !sandbox.Hidden(file) {
			continue
		}
		dir := filepath.Dir(file)
		if filepath.Base(dir) == "bin" && strings.Count(dir, "/") > 2 {
			dir = filepath.Dir(dir)
		}
		if strings.Count(dir, "/") < 2 || dir == "/var/tmp" {
			dir = file // The container has a folder of its own there.
		}
		needed = append(needed, dir)
	}
	return slices.Compact(needed), err
}
