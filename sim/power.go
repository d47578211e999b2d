package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/holdfast-etcd/holdfast/sim/internal/node"
	"github.com/holdfast-etcd/holdfast/sim/internal/node/pagecache"
)

func (c *Cluster) startPageCache() {
	switch n := &c.nodes; {
	case c.opts.KeepUnsynced:
		n.noPageCache = errors.New("Options.KeepUnsynced is set")
	case len(c.opts.Images) == 0:
		n.noPageCache = errors.New("Options.Images is empty, so no program runs")
	default:
		n.pageCache, n.noPageCache = pagecache.Start(c.opts.Dir)
		n.runtime.Programs.PageCache, n.runtime.Executables.PageCache = n.pageCache, n.pageCache
	}
}

// CheckPowerCuts returns nil if [Cluster.StopNode] loses what was not synced and [Cluster.FailWrites] works, and otherwise
// the reason. Both take Linux 5.5 on amd64 or arm64, and no privileges.
func (c *Cluster) CheckPowerCuts() error {
	if err := c.nodes.noPageCache; err != nil {
		return fmt.Errorf("this simulator does not see containers' syncs: %w", err)
	}
	return nil
}

// StopNode cuts a node's power. When it returns, the node's containers are
// dead, the node is tainted and not ready, and its pods are not ready. The
// pods are never evicted, and one that is deleted stays terminating.
//
// The volumes that the node has used lose what was not synced: the content of
// files, and what was created, renamed or removed in a directory. The last write
// may be torn at a sector. That includes what a test has written there, unless it
// has called [Cluster.SyncPath]. See [Cluster.CheckPowerCuts] for where nothing is lost.
func (c *Cluster) StopNode(ctx context.Context, name string) error {
	if err := c.checkNode(name); err != nil {
		return err
	}
	if err := node.MarkUnreachable(ctx, c.client, name); err != nil {
		return err
	}
	return c.nodes.kubelet.SetPower(ctx, name, false)
}

// StartNode switches a node on, and registers it again if its Node was deleted. Its pods restart from their init
// containers, with new IP addresses and their old volumes.
func (c *Cluster) StartNode(ctx context.Context, name string) error {
	if err := c.checkNode(name); err != nil {
		return err
	}
	if err := c.nodes.kubelet.SetPower(ctx, name, true); err != nil {
		return err
	}
	return node.Register(ctx, c.client, name, c.nodes.addresses[name])
}

func (c *Cluster) checkNode(name string) error {
	if slices.Contains(c.opts.Disable, Kubelet) {
		return errors.New("nodes have no power to switch while the kubelet is disabled")
	}
	if _, ok := c.nodes.addresses[name]; !ok {
		return fmt.Errorf("there is no node %q: the nodes are node-1 to node-%d", name, c.opts.Nodes)
	}
	return nil
}

// SyncPath makes what is at and below a host path, such as one from [Cluster.VolumePath], outlast a power cut. If
// nothing is there, its removal does.
func (c *Cluster) SyncPath(path string) { c.nodes.pageCache.Sync(path) }

// FailWrites makes containers' writes at and below a host path of a volume fail with an error such as ENOSPC or EIO, until
// undo is called. Syncs, positional writes and fallocate fail at once. A plain write succeeds and its sync fails, as on a
// disk that allocates space late.
func (c *Cluster) FailWrites(path string, errno syscall.Errno) (undo func(), err error) {
	if errno == 0 {
		return nil, errors.New("FailWrites needs an error number, such as syscall.EIO")
	}
	if err := c.CheckPowerCuts(); err != nil {
		return nil, err
	}
	return c.nodes.pageCache.Fail(path, errno), nil
}
