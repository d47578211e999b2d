// Package dist writes the files of a release.
package dist

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// clis lists the command-line programs to release. Each entry is a package, followed by the files that ship with it.
var clis = [][]string{
	{"chaos/cmd/holdfast-chaos", "LICENSE"},
	{"sim/cmd/holdfast-sim", "LICENSE"},
	{"operator/cmd/kubectl-holdfast", "LICENSE", "operator/cmd/kubectl-holdfast/kubectl_complete-holdfast"},
}

// These patterns restrict a version to text that is valid both as an image tag and as a Helm chart version.
var (
	versionForm  = regexp.MustCompile(`^(dev|v?(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?)$`)
	platformForm = regexp.MustCompile(`^(linux|darwin)/[a-z0-9]+$`)
)

// Release is one version of the repository in Root, to be written to Dir.
type Release struct {
	Root, Dir, Version string
	// Platforms are written as GOOS/GOARCH. Each Linux platform also gets an image.
	Platforms []string
}

// Write writes the files of the release, and leaves others in the folder alone. It writes checksums.txt last, so a
// folder that has one is complete.
func (r Release) Write(ctx context.Context) error {
	if !versionForm.MatchString(r.Version) {
		return fmt.Errorf("the version %q is neither dev nor like v1.2.3 or v1.2.3-rc.1", r.Version)
	}
	type artifact struct {
		name  string
		write func(file string) error
	}
	artifacts := []artifact{{"install.yaml", r.writeManifests}, {"holdfast-" + r.chartVersion() + ".tgz", r.writeChart}}
	for _, platform := range r.Platforms {
		if !platformForm.MatchString(platform) {
			return fmt.Errorf("the platform %q is not like linux/amd64 or darwin/arm64", platform)
		}
		system, arch, _ := strings.Cut(platform, "/")
		suffix := "_" + r.Version + "_" + system + "_" + arch
		for _, cli := range clis {
			artifacts = append(artifacts, artifact{path.Base(cli[0]) + suffix + ".tar.gz", func(file string) error { return r.writeCLI(ctx, file, system, arch, cli[0], cli[1:]) }})
		}
		if system == "linux" {
			artifacts = append(artifacts, artifact{"holdfast-image" + suffix + ".tar", func(file string) error { return r.writeImage(ctx, file, arch) }})
		}
	}
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return err
	}
	checksums := filepath.Join(r.Dir, "checksums.txt")
	if err := os.RemoveAll(checksums); err != nil {
		return err
	}
	var sums []byte
	for _, a := range artifacts {
		file := filepath.Join(r.Dir, a.name)
		log.Print("Writing ", file)
		if err := a.write(file); err != nil {
			return err
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), a.name)
	}
	return os.WriteFile(checksums, sums, 0o644)
}

func (r Release) imageName() string { return image.OperatorRepository + ":" + r.Version }

func (r Release) writeImage(ctx context.Context, file, arch string) error {
	built, err := image.Operator(r.Root, arch, r.Version).Build(ctx)
	if err != nil {
		return err
	}
	return image.Set{r.imageName(): built}.Save(file)
}

func (r Release) writeCLI(ctx context.Context, file, system, arch, pkg string, extras []string) error {
	dir, err := os.MkdirTemp("", "holdfast-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sources := []string{filepath.Join(dir, path.Base(pkg))}
	if err := shell.Build(ctx, filepath.Join(r.Root, pkg), ".", sources[0], image.VersionFlag(r.Version), "GOOS="+system, "GOARCH="+arch); err != nil {
		return err
	}
	for _, extra := range extras {
		sources = append(sources, filepath.Join(r.Root, extra))
	}
	var a archive
	for _, source := range sources {
		if err := a.add(filepath.Base(source), source); err != nil {
			return err
		}
	}
	return a.write(file)
}
