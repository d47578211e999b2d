package cluster

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// The host's volumes folder is mounted into every node, so each node sees what the CSI driver mounts in it.

func canMount() bool { return runtime.GOOS == "linux" && os.Geteuid() == 0 }

// shareVolumes makes the host's volumes folder a shared mount. Under systemd every mount is one already, so no root is
// needed there.
func (c *Cluster) shareVolumes(ctx context.Context) error {
	if !canMount() {
		return nil
	}
	_, err := shell.Run(ctx, "mount", "--bind", "--make-shared", c.file("volumes"), c.file("volumes"))
	return err
}

// onNode runs a command as root in a node, through whichever container engine runs that node.
func (c *Cluster) onNode(ctx context.Context, node string, command ...string) (err error) {
	command = append([]string{"exec", name + "-" + node}, command...)
	if c.offline {
		_, err = c.podman(ctx, command...)
		return err
	}
	for _, engine := range engines() {
		if _, err = shell.Run(ctx, append([]string{engine}, command...)...); err == nil {
			break
		}
	}
	return err
}

// RemoveFromNodes removes a path from every worker.
func (c *Cluster) RemoveFromNodes(ctx context.Context, path string) (err error) {
	for _, node := range []string{"worker", "worker2", "worker3"} {
		err = errors.Join(err, c.onNode(ctx, node, "rm", "--recursive", "--force", "--one-file-system", "--", path))
	}
	return err
}

// unmountFromNode unmounts the volumes from inside a node, if this process lacks the privilege to do so. A failure
// shows later, when the folder cannot be removed.
func (c *Cluster) unmountFromNode(ctx context.Context) {
	if !canMount() {
		_ = c.onNode(ctx, "control-plane", "sh", "-c", `for v in /var/holdfast-volumes/pvc-*; do umount --lazy "$v"; rmdir "$v"; done`)
	}
}

func (c *Cluster) unshareVolumes(ctx context.Context) error {
	if _, err := shell.Run(ctx, "mountpoint", "--quiet", c.file("volumes")); err != nil || !canMount() {
		return nil
	}
	_, err := shell.Run(ctx, "umount", "--recursive", "--lazy", c.file("volumes"))
	return err
}
