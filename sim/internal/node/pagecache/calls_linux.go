package pagecache

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// sysOpen is the number of open on amd64. arm64 has only openat.
const sysOpen = 2

// answer decides what becomes of a container's system call.
func (c *Cache) answer(call *call) answer {
	switch call.number {
	case unix.SYS_SYNC, unix.SYS_SYNCFS:
		c.Sync("/")
		return answer{}
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		return c.syncFile(call.file(0))
	case unix.SYS_MSYNC:
		return c.syncMapping(call)
	case unix.SYS_OPENAT:
		c.noteWriteThrough(call.directory(int32(call.parameters[0]), call.parameters[1]))
		return proceed
	case sysOpen:
		c.noteWriteThrough(call.directory(unix.AT_FDCWD, call.parameters[0]))
		return proceed
	case unix.SYS_PWRITEV2:
		if v, path, _ := c.locate(call.file(0)); v != nil && call.parameters[5]&(unix.RWF_DSYNC|unix.RWF_SYNC) != 0 {
			v.markWriteThrough(filepath.Dir(path))
		}
	}
	c.mu.Lock()
	healthy := len(c.failures) == 0
	c.mu.Unlock()
	if healthy {
		return proceed
	}
	_, path, _ := c.locate(call.file(0))
	return c.unlessFailing(path, proceed)
}

func (c *Cache) unlessFailing(path string, a answer) answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.failures {
		if within(path, f.path) {
			return answer{errno: -int32(f.errno)}
		}
	}
	return a
}

// syncFile records a sync of the file that a link in /proc leads to. A file outside the volumes is left to the kernel.
func (c *Cache) syncFile(link string) answer {
	for {
		v, path, id := c.locate(link)
		if v == nil {
			return proceed
		}
		// Another thread may rename the file at any moment, and it is then located again.
		if a := c.unlessFailing(path, answer{}); a.errno != 0 || v.sync(path, id) || v.gone() {
			return a
		}
	}
}

// syncMapping records a sync of the whole of each file that is mapped in the call's range of addresses.
func (c *Cache) syncMapping(call *call) answer {
	if call.parameters[2]&unix.MS_SYNC == 0 {
		return proceed
	}
	mappings, _ := os.ReadFile(call.proc("maps")) // This fails only if the caller is gone.
	for line := range strings.Lines(string(mappings)) {
		var from, to, number uint64
		var permissions, offset, device string
		_, err := fmt.Sscanf(line, "%x-%x %s %s %s %d", &from, &to, &permissions, &offset, &device, &number)
		_, name, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if err != nil || !isFile || to <= call.parameters[0] || from >= call.parameters[0]+call.parameters[1] {
			continue
		}
		if v, path, id := c.find("/"+name, func(id inodeID) bool { return id.number == number }); v != nil {
			if a := c.unlessFailing(path, answer{}); a.errno != 0 {
				return a
			}
			v.sync(path, id)
		}
	}
	return proceed
}

func (c *Cache) noteWriteThrough(dir string) {
	handle, err := os.OpenFile(dir, unix.O_PATH, 0)
	if err != nil {
		return // The caller's own attempt fails too.
	}
	defer handle.Close()
	if v, path, _ := c.locate(fmt.Sprint("/proc/self/fd/", handle.Fd())); v != nil {
		v.markWriteThrough(path)
	}
}

// locate returns the volume and the host path of the file or directory that a link in /proc leads to, or nil.
func (c *Cache) locate(link string) (v *volume, path string, id inodeID) {
	info, err := os.Stat(link)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return nil, "", id
	}
	for tried := ""; v == nil; {
		name, err := os.Readlink(link)
		if err != nil || name == tried {
			break
		}
		tried = name
		v, path, id = c.find(name, func(id inodeID) bool { return id == idOf(info) })
	}
	return v, path, id
}

// find returns the volume and the host path of a file. Its name is a path of the host, or of some container.
func (c *Cache) find(name string, matches func(inodeID) bool) (*volume, string, inodeID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	try := func(path string) (*volume, string, inodeID) {
		if v := c.volumeOf(path); v != nil {
			if info, err := os.Lstat(path); err == nil && matches(idOf(info)) {
				return v, path, idOf(info)
			}
		}
		return nil, "", inodeID{}
	}
	if v, path, id := try(name); v != nil {
		return v, path, id
	}
	for _, p := range c.pods {
		for m := range p.mounts {
			if !within(name, m.container) {
				continue
			}
			if v, path, id := try(filepath.Join(m.host, strings.TrimPrefix(name, m.container))); v != nil {
				return v, path, id
			}
		}
	}
	return nil, "", inodeID{}
}

func (c *call) proc(name string) string { return fmt.Sprint("/proc/", c.pid, "/", name) }

// file returns the link in /proc for the file descriptor that is one of the call's parameters.
func (c *call) file(parameter int) string {
	return c.proc(fmt.Sprint("fd/", int32(c.parameters[parameter])))
}

// directory returns a path to the directory of the file that the call opens. at and address are as for openat.
func (c *call) directory(at int32, address uint64) string {
	memory, err := os.Open(c.proc("mem"))
	if err != nil {
		return ""
	}
	defer memory.Close()
	buffer := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(buffer, int64(address)) // The name may lie just before the end of what is mapped.
	name, base := unix.ByteSliceToString(buffer[:n]), fmt.Sprint("fd/", at)
	if filepath.IsAbs(name) {
		base = "root"
	} else if at == unix.AT_FDCWD {
		base = "cwd"
	}
	return c.proc(base) + "/" + filepath.Dir(name)
}
