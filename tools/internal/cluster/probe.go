package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

const probeImage = "localhost/holdfast-probe:dev"

// ErrNoContainers means that every installed container engine fails to run even the simplest container.
var ErrNoContainers = errors.New("this host cannot start any container")

// engines lists the container engines that are installed. With OFFLINE=1 only podman counts, since locally built node
// images run only on it.
func engines() (found []string) {
	for _, engine := range []string{"podman", "docker"} {
		if _, err := exec.LookPath(engine); err == nil && (engine == "podman" || os.Getenv("OFFLINE") != "1") {
			found = append(found, engine)
		}
	}
	return found
}

// Probe runs one static program in a container that has no privileges and no network. It returns ErrNoContainers only
// if the container engine fails to run it. A missing engine, or a program that does not build, gives a different error.
func (c *Cluster) Probe(ctx context.Context) error {
	if len(engines()) == 0 {
		return errors.New("there is no container engine: install Docker or podman, or run tools/install-offline.sh")
	}
	img, err := c.program(testProgramPackage).Build(ctx)
	if err != nil {
		return err
	}
	archive := filepath.Join(c.recipe.Cache, "images", "probe.tar")
	defer os.Remove(archive)
	if err := errors.Join(c.writePodmanConfig(), image.Set{probeImage: img}.Save(archive)); err != nil {
		return err
	}
	var failures error
	for _, engine := range engines() {
		var run shell.Command
		if canMount() {
			run.Env = []string{"CONTAINERS_CONF=" + c.podmanConfigPath()}
		}
		if _, err = run.Run(ctx, engine, "load", "--input", archive); err == nil {
			_, err = run.Run(ctx, engine, "run", "--rm", "--network=none", probeImage, "exit=0")
			_, _ = run.Run(ctx, engine, "rmi", probeImage) // An image that is left does no harm.
		}
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		failures = errors.Join(failures, err)
	}
	return fmt.Errorf("%w: %w", ErrNoContainers, failures)
}
