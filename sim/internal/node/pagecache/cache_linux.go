package pagecache

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"k8s.io/apimachinery/pkg/types"
)

// Cache holds the record of what is synced on the volumes of all nodes. Its methods are safe for concurrent use.
type Cache struct {
	filter *filter
	// scratch is the folder for the copies of synced content, which have no names.
	scratch string

	mu       sync.Mutex
	volumes  map[string]*volume
	pods     map[types.UID]*pod
	failures map[*failure]bool
}

// pod is a pod that has started a container on a node that still has power.
type pod struct {
	node    string
	volumes []string
	mounts  map[mount]bool
}

type mount struct{ container, host string }

// failure makes writes fail at and below a path of the host.
type failure struct {
	path  string
	errno syscall.Errno
}

// Start installs the filter. It fails if the kernel is older than 5.5, or if another program already answers this
// process's system calls.
func Start(scratch string) (_ *Cache, err error) {
	c := &Cache{scratch: scratch, volumes: map[string]*volume{}, pods: map[types.UID]*pod{}, failures: map[*failure]bool{}}
	if c.filter, err = startFilter(c.answer); err != nil {
		return nil, fmt.Errorf("installing a seccomp filter with user notification: %w", err)
	}
	return c, nil
}

// Launch calls start so that the syncs of any process that it starts, and of that process's descendants, are recorded.
func (c *Cache) Launch(start func()) {
	if c == nil {
		start()
		return
	}
	c.filter.run(start)
}

// Mount begins to record a container's volumes. What a volume holds counts as synced, unless it was last used on the
// same node: it is still in that node's memory then, as it is with a local volume.
func (c *Cache) Mount(container Container) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(func(v *volume) bool { return v.gone() })
	p := c.pods[container.Pod]
	if p == nil {
		p = &pod{node: container.Node, mounts: map[mount]bool{}}
		c.pods[container.Pod] = p
		for _, dir := range container.Volumes {
			c.attach(p, resolve(dir))
		}
	}
	for inside, host := range container.Mounts {
		p.mounts[mount{inside, resolve(host)}] = true
	}
}

func (c *Cache) attach(p *pod, dir string) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return
	}
	v := c.volumeOf(dir)
	if v == nil || !v.nodes[p.node] && !c.inUse(v) {
		if v != nil {
			dir = v.path
		}
		c.drop(func(inner *volume) bool { return within(inner.path, dir) })
		v = newVolume(dir, c.scratch)
		c.volumes[dir] = v
	}
	v.nodes[p.node], p.volumes = true, append(p.volumes, dir)
}

// Unmount notes that a pod has ended. It syncs nothing.
func (c *Cache) Unmount(uid types.UID) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pods, uid)
}

// Forget drops the record of the volumes in a folder that is about to be removed.
func (c *Cache) Forget(dir string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	dir = resolve(dir)
	c.drop(func(v *volume) bool { return within(v.path, dir) })
}

// Sync records as synced what is at and below a path of the host, or that nothing is there.
func (c *Cache) Sync(path string) {
	if c == nil {
		return
	}
	path = resolve(path)
	c.mu.Lock()
	volumes := slices.Collect(maps.Values(c.volumes))
	c.mu.Unlock()
	for _, v := range volumes {
		if within(v.path, path) {
			v.syncTree(v.path)
		} else if within(path, v.path) {
			v.syncTree(path)
		}
	}
}

// Cut loses what is not synced on the volumes that a node has used. Its containers must be dead. A volume that a pod on
// another node is using loses nothing, since it is not known which node wrote what.
func (c *Cache) Cut(node string) (err error) {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.pods, func(_ types.UID, p *pod) bool { return p.node == node })
	c.drop(func(v *volume) bool {
		used := v.nodes[node]
		if delete(v.nodes, node); !used || c.inUse(v) {
			return false
		}
		if failed := v.rollBack(); failed != nil && !v.gone() {
			err = errors.Join(err, fmt.Errorf("losing what was not synced in %s: %w", v.path, failed))
		}
		return true
	})
	return err
}

// Fail makes containers' writes at and below a path of the host fail, until undo is called.
func (c *Cache) Fail(path string, errno syscall.Errno) (undo func()) {
	f := &failure{resolve(path), errno}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures[f] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.failures, f)
	}
}

// Close drops the record. No container may be running, since its syncs would fail.
func (c *Cache) Close() {
	if c == nil {
		return
	}
	c.filter.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(func(*volume) bool { return true })
}

func (c *Cache) drop(match func(*volume) bool) {
	for path, v := range c.volumes {
		if match(v) {
			v.close()
			delete(c.volumes, path)
		}
	}
}

// volumeOf returns the volume that holds a path of the host, or nil. No volume lies in another.
func (c *Cache) volumeOf(path string) *volume {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if v := c.volumes[path]; v != nil {
			return v
		}
	}
	return nil
}

func (c *Cache) inUse(v *volume) bool {
	for _, p := range c.pods {
		if slices.ContainsFunc(p.volumes, func(dir string) bool { return within(dir, v.path) }) {
			return true
		}
	}
	return false
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// resolve returns a path as the kernel names it, with no symbolic links. Its end need not exist.
func resolve(path string) string {
	path, _ = filepath.Abs(path) // This fails only if the working directory is gone.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
