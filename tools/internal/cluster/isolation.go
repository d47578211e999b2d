package cluster

import (
	"context"
	_ "embed"
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/holdfast-etcd/holdfast/tools/internal/offline"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// A kind cluster whose images were built locally, not pulled, runs in a network namespace with no route out, so it
// changes nothing in the host's firewall and can reach nothing beyond it.
const (
	namespace     = "holdfast-kind"
	namespacePath = "/run/netns/" + namespace
)

//go:embed containers.conf
var podmanConfig []byte

func (c *Cluster) podmanConfigPath() string { return filepath.Join(c.recipe.Cache, "containers.conf") }

func (c *Cluster) writePodmanConfig() error {
	return errors.Join(os.MkdirAll(c.recipe.Cache, 0o755), os.WriteFile(c.podmanConfigPath(), podmanConfig, 0o644))
}

func (c *Cluster) podman(ctx context.Context, args ...string) (string, error) {
	return shell.Command{Env: []string{"CONTAINERS_CONF=" + c.podmanConfigPath()}}.Run(ctx, append([]string{"podman"}, args...)...)
}

// isolated returns a command line that runs command in the kind cluster's network namespace, from which the host's HTTP
// proxies cannot be reached.
func (c *Cluster) isolated(command ...string) []string {
	return append([]string{
		"nsenter", "--net=" + namespacePath, "env", "-u", "HTTP_PROXY", "-u", "HTTPS_PROXY", "-u", "http_proxy", "-u", "https_proxy",
		"KIND_EXPERIMENTAL_PROVIDER=podman", "CONTAINERS_CONF=" + c.podmanConfigPath(),
	}, command...)
}

func (c *Cluster) buildNodeImage(ctx context.Context) error {
	if err := c.recipe.Check(); err != nil {
		return err
	}
	if err := c.writePodmanConfig(); err != nil {
		return err
	}
	if _, err := c.podman(ctx, "image", "exists", offline.NodeImageName()); err == nil {
		return nil
	}
	log.Printf("Building %s", offline.NodeImageName())
	archive := filepath.Join(c.recipe.Cache, "images", "node.tar")
	defer os.Remove(archive)
	if err := c.recipe.SaveNodeImage(ctx, archive); err != nil {
		return err
	}
	_, err := c.podman(ctx, "load", "--input", archive)
	return err
}

func addNamespace(ctx context.Context) error {
	if shell.Exists(namespacePath) {
		return nil
	}
	_, err := shell.Run(ctx, "ip", "netns", "add", namespace)
	return err
}

// isolate creates the network namespace, and returns a loopback port of the host that is relayed to the same port
// inside it.
func (c *Cluster) isolate(ctx context.Context) (port int, err error) {
	if err := os.WriteFile(c.file("offline"), nil, 0o644); err != nil {
		return 0, err
	}
	if err := addNamespace(ctx); err != nil {
		return 0, err
	}
	// Keep bridged packets out of iptables, or podman would masquerade traffic between pods. The setting affects only
	// this network namespace.
	const setUp = `ip link set lo up && f=/proc/sys/net/bridge/bridge-nf-call-iptables && { [ ! -e $f ] || echo 0 >$f; }`
	if _, err := shell.Run(ctx, c.isolated("sh", "-c", setUp)...); err != nil {
		return 0, err
	}
	if err := shell.Build(ctx, filepath.Join(c.Root, "tools"), "./cmd/relay", c.file("relay"), ""); err != nil {
		return 0, err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return 0, err
	}
	defer socket.Close()
	command := c.isolated(c.file("relay"), listener.Addr().String(), c.file("offline"))
	relay := exec.Command(command[0], command[1:]...)
	relay.ExtraFiles = []*os.File{socket}
	relay.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // It lives as long as the cluster, not as long as this process.
	if err := relay.Start(); err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, relay.Process.Release()
}
