package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/offline"
)

const (
	testProgramImage   = "ghcr.io/holdfast-etcd/testprogram:dev"
	driverImage        = "ghcr.io/holdfast-etcd/test-csi-driver:dev"
	testProgramPackage = "sim/internal/testprogram/cmd/testprogram"
)

// UpgradeTag is a second tag of the operator's image, for a test to upgrade to.
const UpgradeTag = "next"

// testFlags are operator flags that enable local volumes, and make it report a stall before a test times out.
var testFlags = []string{"--local-volume-root=/var/lib/holdfast-volumes", "--patience=20s"}

var errNoCluster = errors.New("there is no cluster: run make kind-up")

//go:embed storage.yaml
var storage string

// releasedImages pulls or builds the images of etcd and busybox.
func (c *Cluster) releasedImages(ctx context.Context) (image.Set, error) {
	if c.offline {
		return c.recipe.TestImages(ctx)
	}
	return pull(ctx, offline.EtcdRepository+":"+offline.Etcd, offline.EtcdRepository+":"+offline.OlderEtcd, offline.Busybox)
}

// LoadEtcd35 loads the two releases of etcd 3.5 that the scenario of a long upgrade passes through. Nothing else needs
// them, and they take minutes to build.
func (c *Cluster) LoadEtcd35(ctx context.Context) (err error) {
	const first, second = "v3.5.21", "v3.5.37"
	var set image.Set
	if c.offline {
		set, err = c.recipe.EtcdImages(ctx, first, second)
	} else {
		set, err = pull(ctx, offline.EtcdRepository+":"+first, offline.EtcdRepository+":"+second)
	}
	if err != nil {
		return err
	}
	return c.load(ctx, set, nil)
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

// LoadTestPrograms loads into the nodes the images of etcd, busybox, the conformance suite's program and the
// CSI driver, and deploys the driver.
func (c *Cluster) LoadTestPrograms(ctx context.Context) error {
	if !c.Exists() {
		return errNoCluster
	}
	log.Printf("Loading etcd %s and %s, and installing the test CSI driver", offline.Etcd, offline.OlderEtcd)
	released, err := c.releasedImages(ctx)
	if err != nil {
		return err
	}
	err = c.load(ctx, released, map[string]image.Programs{testProgramImage: c.program(testProgramPackage), driverImage: c.program("tools/cmd/test-csi-driver")})
	if err != nil {
		return err
	}
	return c.deploy(ctx, "test-csi-driver", []string{"deployment/test-csi-driver", "daemonset/test-csi-node"}, storage, "--filename=-")
}

// LoadOperator builds the operator's image and installs the manifests as a user would.
func (c *Cluster) LoadOperator(ctx context.Context) error {
	if !c.Exists() {
		return errNoCluster
	}
	log.Print("Installing the operator")
	operator := image.Operator(c.Root, runtime.GOARCH, "")
	operator.Uncompressed = true
	built, err := operator.Build(ctx)
	if err != nil {
		return err
	}
	if err := c.load(ctx, image.Set{image.OperatorName: built, image.OperatorRepository + ":" + UpgradeTag: built}, nil); err != nil {
		return err
	}
	return c.deploy(ctx, "holdfast-system", []string{"deployment/holdfast-operator"}, "", "--kustomize=operator/config", testFlags...)
}

// load adds the programs' images to set, and loads all of set's images into every node.
func (c *Cluster) load(ctx context.Context, set image.Set, programs map[string]image.Programs) (err error) {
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

// deploy applies manifests, adds flags to their workloads, and waits for those. It restarts existing pods, since a
// rebuilt image keeps its tag.
func (c *Cluster) deploy(ctx context.Context, namespace string, workloads []string, stdin, source string, flags ...string) error {
	target := append([]string{"--namespace=" + namespace}, workloads...)
	before, err := c.Kubectl(ctx, "", append([]string{"get", "--ignore-not-found", "--output=name"}, target...)...)
	if err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, stdin, "apply", source); err != nil {
		return err
	}
	if len(flags) > 0 {
		var patch []string
		for _, flag := range flags {
			patch = append(patch, fmt.Sprintf(`{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":%q}`, flag))
		}
		if _, err := c.Kubectl(ctx, "", append([]string{"patch", "--type=json", "--patch=[" + strings.Join(patch, ",") + "]"}, target...)...); err != nil {
			return err
		}
	}
	if before != "" {
		if _, err := c.Kubectl(ctx, "", append([]string{"rollout", "restart"}, target...)...); err != nil {
			return err
		}
	}
	_, err = c.Kubectl(ctx, "", append([]string{"rollout", "status", readyTimeout}, target...)...)
	return err
}
