// Package cluster brings up the one kind cluster that the tests run on, and takes it down.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"sigs.k8s.io/e2e-framework/support"
	"sigs.k8s.io/e2e-framework/third_party/kind"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/offline"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

const (
	name           = "holdfast"
	kindVersion    = "v0.33.0"
	stockNodeImage = "docker.io/kindest/node:" + offline.Kubernetes
	// registryTimeout is how long to wait for a registry before concluding that images cannot be pulled.
	registryTimeout = 20 * time.Second
)

// Cluster is the kind cluster, whether or not it exists yet.
type Cluster struct {
	// Root is the path of the repository.
	Root   string
	recipe offline.Recipe
	// state is the folder with the kubeconfig, the volumes, and a script that runs kind for this cluster. It exists for
	// as long as any part of the kind cluster may exist.
	state   string
	offline bool
}

// Open finds the cluster's files, and changes nothing.
func Open() (*Cluster, error) {
	root, err := shell.Root()
	if err != nil {
		return nil, err
	}
	cache, err := shell.Cache()
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(cache, " \t\n\"'$\\") {
		return nil, fmt.Errorf("the cache folder %q has a space, a quote, a $ or a backslash, which kind cannot be run with: set HOLDFAST_CACHE to another", cache)
	}
	c := &Cluster{Root: root, recipe: offline.Recipe{Cache: cache}, state: filepath.Join(cache, "kind")}
	c.offline = shell.Exists(c.file("offline"))
	return c, nil
}

func (c *Cluster) file(name string) string { return filepath.Join(c.state, name) }

// Kubeconfig is the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.file("kubeconfig") }

// Exists reports whether there is a kind cluster, even one that is only partly created or deleted.
func (c *Cluster) Exists() bool { return shell.Exists(c.state) }

// IsUp reports whether an Up has completed, and no Down has begun since.
func (c *Cluster) IsUp() bool { return shell.Exists(c.file("complete")) }

// KubectlPath is $KUBECTL, or else the kubectl that the nodes were built with, or else the one in PATH.
func (c *Cluster) KubectlPath() string {
	if built := c.recipe.Conda("kubectl"); shell.Exists(built) {
		return cmp.Or(os.Getenv("KUBECTL"), built)
	}
	return cmp.Or(os.Getenv("KUBECTL"), "kubectl")
}

// Kubectl runs kubectl against the cluster.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return shell.Command{Dir: c.Root, Stdin: stdin}.Run(ctx, append([]string{c.KubectlPath(), "--kubeconfig=" + c.Kubeconfig(), "--cache-dir=" + c.file("kubectl")}, args...)...)
}

// Helm runs helm against the cluster: the one in PATH, unless there is one beside the kubectl that the nodes were built with.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	helm := c.recipe.Conda("helm")
	if !shell.Exists(helm) {
		helm = "helm"
	}
	return shell.Command{Dir: c.Root, Env: []string{"KUBECACHEDIR=" + c.file("kubectl")}}.Run(ctx, append([]string{helm, "--kubeconfig=" + c.Kubeconfig()}, args...)...)
}

func (c *Cluster) provider() support.E2EClusterProviderWithImageLoader {
	node := stockNodeImage
	if c.offline {
		node = offline.NodeImageName()
	}
	provider := kind.NewCluster(name)
	provider.WithOpts(kind.WithPath(c.file("kind")), kind.WithImage(node))
	return provider
}

// Flag reads an environment variable that must be 1, 0 or empty. value is true for 1, and set is false if the variable
// is empty.
func Flag(variable string) (value, set bool, err error) {
	switch text := os.Getenv(variable); text {
	case "", "0", "1":
		return text == "1", text != "", nil
	default:
		return false, false, fmt.Errorf("%s is %q: use 1 or 0", variable, text)
	}
}

// wantOffline reports whether to build images instead of pulling them. $OFFLINE decides if it is set. Otherwise they
// are built if they were built before, or if the node image cannot be pulled.
func wantOffline(ctx context.Context, builtBefore bool, nodeImage string) (bool, error) {
	if value, set, err := Flag("OFFLINE"); set || err != nil {
		return value, err
	}
	if builtBefore {
		return true, nil
	}
	attempt, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	_, err := image.Pull(attempt, nodeImage, runtime.GOARCH)
	if err != nil {
		log.Printf("Images will be built, since %s cannot be pulled: %v", nodeImage, err)
	}
	return err != nil, ctx.Err()
}

// SaveLogs writes the logs of every node and pod, and the cluster's objects and events.
func (c *Cluster) SaveLogs(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err := c.provider().ExportLogs(ctx, dir)
	for file, kinds := range map[string]string{"objects.yaml": "nodes,pods,statefulsets,jobs,pvc,pv", "events.yaml": "events", "clusters.yaml": "etcdclusters"} {
		out, failed := c.Kubectl(ctx, "", "get", kinds, "--all-namespaces", "--output=yaml", "--request-timeout=30s")
		err = errors.Join(err, failed, os.WriteFile(filepath.Join(dir, file), []byte(out), 0o644))
	}
	return err
}
