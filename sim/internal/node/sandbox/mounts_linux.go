package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// hostRoot is where the host's files are while a container is being set up.
const hostRoot = "/.host"

// enter gives the calling thread a container's file system, and creates the working directory there.
func enter(c Container, workDir string) error {
	m := &mounter{}
	m.try("unshare", func() error { return unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_FS) })
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE)
	m.mount(c.Root, c.Root, "", unix.MS_BIND)
	m.try("creating the root", func() error { return errors.Join(os.Mkdir(c.Root+hostRoot, 0o755), os.MkdirAll(c.Root+"/proc", 0o755)) })
	m.mount("proc", c.Root+"/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
	m.try("pivot_root", func() error { return errors.Join(unix.PivotRoot(c.Root, c.Root+hostRoot), os.Chdir("/")) })

	// Make room for the mounts and the working directory first, so that the host's folders are shared around them.
	mounts := slices.SortedStableFunc(slices.Values(c.Mounts), func(a, b Mount) int { return len(a.Target) - len(b.Target) })
	targets := map[string]bool{}
	for _, mount := range mounts {
		m.copyLinks(filepath.Dir(mount.Target))
		m.try("creating "+mount.Target, func() error { return os.MkdirAll(filepath.Dir(mount.Target), 0o755) })
		dir, _ := filepath.EvalSymlinks(filepath.Dir(mount.Target)) // It has just been made.
		targets[filepath.Join(dir, filepath.Base(mount.Target))] = true
	}
	m.copyLinks(workDir)
	m.try("creating "+workDir, func() error { return os.MkdirAll(workDir, 0o755) })
	m.share("/", targets)
	m.addDevices()
	for _, mount := range mounts {
		m.bind(hostRoot+mount.Source, mount.Target)
	}
	for _, mount := range mounts {
		if mount.ReadOnly {
			m.protect(mount.Target, 0)
		}
	}
	m.try("creating "+workDir, func() error { return os.MkdirAll(workDir, 0o755) }) // A volume may have covered it.
	m.try("hiding the host", func() error { return errors.Join(unix.Unmount(hostRoot, unix.MNT_DETACH), os.Remove(hostRoot)) })
	if c.ReadOnly {
		m.protect("/", 0)
	}
	return m.err
}

// mounter runs steps until one fails.
type mounter struct{ err error }

func (m *mounter) try(what string, step func() error) {
	if m.err != nil {
		return
	}
	if err := step(); err != nil {
		m.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr) {
	m.try("mounting "+target, func() error { return unix.Mount(source, target, kind, flags, "") })
}

// bind mounts a file or a folder, and creates what it is mounted on.
func (m *mounter) bind(source, target string) {
	m.try("creating "+target, func() error {
		info, err := os.Stat(source)
		switch _, missing := os.Stat(target); {
		case err != nil || missing == nil:
			return err
		case info.IsDir():
			return os.MkdirAll(target, 0o755)
		}
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
	})
	m.mount(source, target, "", unix.MS_BIND|unix.MS_REC)
}

func (m *mounter) protect(target string, flags uint) {
	m.try("making "+target+" read-only", func() error {
		return unix.MountSetattr(unix.AT_FDCWD, target, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	})
}

// copyLinks copies the host's link at the top of a path, such as /bin to usr/bin, before a folder can take its place.
func (m *mounter) copyLinks(dir string) {
	top := "/" + strings.Split(dir, "/")[1]
	if target, err := os.Readlink(hostRoot + top); err == nil && !Hidden(top) && os.Symlink(target, top) == nil {
		m.try("creating "+top, func() error { return os.MkdirAll(filepath.Join("/", target), 0o755) })
	}
}

// share shows the entries of a host folder in the container, read-only. Where the container has a folder of its own,
// the two are merged. Where it has a file or a mount, that hides the host's.
func (m *mounter) share(dir string, targets map[string]bool) {
	entries, _ := os.ReadDir(hostRoot + dir) // What the user cannot read is not shared.
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		own, missing := os.Lstat(name)
		switch {
		case targets[name] || name == hostRoot || Hidden(name):
		case missing == nil:
			if own.IsDir() && entry.IsDir() {
				m.share(name, targets)
			}
		case entry.Type() == fs.ModeSymlink:
			if target, err := os.Readlink(hostRoot + name); err == nil {
				m.try("creating "+name, func() error { return os.Symlink(target, name) })
			}
		case entry.IsDir() || entry.Type().IsRegular():
			if _, err := os.Stat(hostRoot + name); err == nil {
				m.bind(hostRoot+name, name)
				m.protect(name, unix.AT_RECURSIVE)
			}
		}
	}
}

func (m *mounter) addDevices() {
	for _, name := range []string{"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"} {
		if _, err := os.Stat(hostRoot + name); err == nil {
			m.bind(hostRoot+name, name)
		}
	}
	for link, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		m.try("creating /dev/"+link, func() error { return os.Symlink("/proc/self/fd"+target, "/dev/"+link) })
	}
	m.try("creating /dev/shm", func() error { return os.MkdirAll("/dev/shm", 0o755) })
	m.mount("shm", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV)
	// If the simulator runs as root, so does the container in the kernel's eyes, and it could change the host's settings.
	for _, name := range []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"} {
		if _, err := os.Stat(name); err == nil {
			m.bind(name, name)
			m.protect(name, unix.AT_RECURSIVE)
		}
	}
}
