package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/offline"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

const (
	stepperImage     = "ghcr.io/holdfast-etcd/stepper:dev"
	provisionerImage = "ghcr.io/holdfast-etcd/test-provisioner:dev"
	stepperPackage   = "sim/internal/stepper/cmd/stepper"
)

//go:embed storage.yaml
var storage string

func (c *Cluster) etcdArchive(built bool) string {
	return filepath.Join(c.recipe.Cache, "images", fmt.Sprintf("etcd-%s-%s-built-%t.tar", offline.Etcd, offline.OlderEtcd, built))
}

// loadEtcd also loads busybox, which a built node image has already.
func (c *Cluster) loadEtcd(ctx context.Context) (err error) {
	archive := c.etcdArchive(c.offline)
	if !shell.Exists(archive) {
		var set image.Set
		if c.offline {
			set, err = c.recipe.EtcdImages(ctx)
		} else {
			set, err = pull(ctx, offline.EtcdRepository+":"+offline.Etcd, offline.EtcdRepository+":"+offline.OlderEtcd, offline.Busybox)
		}
		if err != nil {
			return err
		}
		if err := set.Save(archive); err != nil {
			return err
		}
	}
	log.Printf("Loading etcd %s and %s", offline.Etcd, offline.OlderEtcd)
	return c.provider().LoadImageArchive(ctx, archive)
}

func pull(ctx context.Context, references ...string) (_ image.Set, err error) {
	set := image.Set{}
	for _, reference := range references {
		if set[reference], err = image.Pull(ctx, reference, runtime.GOARCH); err != nil {
			return nil, fmt.Errorf("pulling %s (OFFLINE=1 builds it instead): %w", reference, err)
		}
	}
	return set, nil
}

func (c *Cluster) program(pkg string) image.Programs {
	return image.Programs{Root: c.Root, Arch: runtime.GOARCH, Packages: []string{pkg}, Uncompressed: true}
}

// LoadTestPrograms builds and loads the conformance suite's program and the provisioner, and runs the latter.
func (c *Cluster) LoadTestPrograms(ctx context.Context) error {
	log.Print("Installing the test provisioner")
	err := c.load(ctx, map[string]image.Programs{stepperImage: c.program(stepperPackage), provisionerImage: c.program("tools/cmd/test-provisioner")})
	if err != nil {
		return err
	}
	return c.deploy(ctx, "test-provisioner", "test-provisioner", storage, "--filename=-")
}

// LoadOperator builds the operator's image and installs the manifests as a user would.
func (c *Cluster) LoadOperator(ctx context.Context) error {
	log.Print("Installing the operator")
	operator := image.Operator(c.Root, runtime.GOARCH, "")
	operator.Uncompressed = true
	if err := c.load(ctx, map[string]image.Programs{image.OperatorName: operator}); err != nil {
		return err
	}
	return c.deploy(ctx, "holdfast-system", "holdfast-operator", "", "--kustomize=operator/config")
}

func (c *Cluster) load(ctx context.Context, programs map[string]image.Programs) (err error) {
	if !c.Exists() {
		return errors.New("there is no cluster: run make kind-up")
	}
	set := image.Set{}
	for reference, p := range programs {
		if set[reference], err = p.Build(ctx); err != nil {
			return err
		}
	}
	archive := c.file(fmt.Sprintf("load-%d.tar", os.Getpid()))
	defer os.Remove(archive)
	if err := set.Save(archive); err != nil {
		return err
	}
	return c.provider().LoadImageArchive(ctx, archive)
}

// deploy applies manifests and waits for their Deployment. Pods from before are replaced, since the image's tag does not change.
func (c *Cluster) deploy(ctx context.Context, namespace, deployment, stdin, source string) error {
	target := []string{"deployment/" + deployment, "--namespace=" + namespace}
	before, err := c.Kubectl(ctx, "", append([]string{"get", "--ignore-not-found", "--output=name"}, target...)...)
	if err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, stdin, "apply", source); err != nil {
		return err
	}
	if before != "" {
		if _, err := c.Kubectl(ctx, "", append([]string{"rollout", "restart"}, target...)...); err != nil {
			return err
		}
	}
	_, err = c.Kubectl(ctx, "", append([]string{"rollout", "status", readyTimeout}, target...)...)
	return err
}
