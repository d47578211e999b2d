package image

import (
	"context"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// OperatorRepository is the repository of the operator's image, with a tag for each version.
const OperatorRepository = "ghcr.io/holdfast-etcd/holdfast"

// OperatorName is the image that the manifests name.
const OperatorName = OperatorRepository + ":dev"

// ChaosName is the image that chaos/config/job.yaml names.
const ChaosName = "ghcr.io/holdfast-etcd/holdfast-chaos:dev"

// nonRoot is the user and group that the programs run as. It is numeric, so that the kubelet can check runAsNonRoot.
const nonRoot = "65532:65532"

// Programs describes an image of this repository's programs, each in /usr/local/bin.
type Programs struct {
	Root, Arch string
	// Packages are the folders of the main packages, relative to Root. The first is the entry point.
	Packages     []string
	LDFlags      string
	Uncompressed bool
}

// Operator describes the operator's image, which has the manager and the agent. An empty version keeps the one in the
// source.
func Operator(root, arch, version string) Programs {
	p := Programs{Root: root, Arch: arch, Packages: []string{"operator/cmd/holdfast-operator", "operator/cmd/holdfast-agent"}}
	if version != "" {
		p.LDFlags = VersionFlag(version)
	}
	return p
}

// VersionFlag returns the linker flags that set the version which the programs report.
func VersionFlag(version string) string {
	return "-X github.com/holdfast-etcd/holdfast/operator/internal/version.Version=" + version +
		" -X github.com/holdfast-etcd/holdfast/sim/internal/cli.Version=" + version
}

// Build compiles the programs into an image that has nothing else and does not run as root.
func (p Programs) Build(ctx context.Context) (v1.Image, error) {
	dir, err := os.MkdirTemp("", "holdfast-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	const bin = "/usr/local/bin/"
	spec := Spec{Arch: p.Arch, Files: map[string]File{}, Uncompressed: p.Uncompressed, Config: v1.Config{
		User: nonRoot, Entrypoint: []string{bin + path.Base(p.Packages[0])},
		Labels: map[string]string{"org.opencontainers.image.source": "https://github.com/holdfast-etcd/holdfast", "org.opencontainers.image.licenses": "Apache-2.0"},
	}}
	for _, pkg := range p.Packages {
		binary := filepath.Join(dir, path.Base(pkg))
		if err := shell.Build(ctx, filepath.Join(p.Root, pkg), ".", binary, p.LDFlags, "GOOS=linux", "GOARCH="+p.Arch); err != nil {
			return nil, err
		}
		spec.Files[bin+path.Base(pkg)] = File{From: binary}
	}
	return spec.Build()
}
