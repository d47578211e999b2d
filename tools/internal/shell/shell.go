// Package shell runs the programs that the tools depend on, and builds those that are written in Go.
package shell

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Command is a program to run. Env is added to this process's environment.
type Command struct {
	Dir   string
	Env   []string
	Stdin string
}

// Run runs a program with the defaults of Command.
func Run(ctx context.Context, argv ...string) (string, error) { return Command{}.Run(ctx, argv...) }

// Run runs a program and returns its standard output. An error includes the command and all that it printed.
func (c Command) Run(ctx context.Context, argv ...string) (string, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.Dir, append(os.Environ(), c.Env...), strings.NewReader(c.Stdin)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, strings.TrimSpace(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}

// Root finds the repository from the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if Exists(filepath.Join(dir, "tools", "kind.mk")) {
			return dir, nil
		}
	}
	return "", errors.Join(err, errors.New("run this inside Holdfast's repository"))
}

// Cache returns the folder for build results that are reused: $HOLDFAST_CACHE, or else "holdfast" in the user's cache
// directory.
func Cache() (string, error) {
	if dir := os.Getenv("HOLDFAST_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "holdfast"), err
}

// Exists reports whether there is a file or folder of that name.
func Exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// Build compiles a package of the module in dir into a static binary. env may choose the platform.
func Build(ctx context.Context, dir, pkg, output, ldflags string, env ...string) error {
	_, err := Command{Dir: dir, Env: append(env, "CGO_ENABLED=0")}.Run(ctx, "go", "build", "-ldflags=-s -w "+ldflags, "-o", output, pkg)
	return err
}

// Install builds a released program for this machine, once, and returns its
// path. It uses a module of its own, since go install refuses a go.mod that has replace lines.
func Install(ctx context.Context, cache, name, pkg, version string) (string, error) {
	return install(ctx, cache, name, pkg, version, []byte("module install\n\ngo 1.26.0\n"))
}

// InstallWithOurDependencies is [Install] with this project's versions of the dependencies that the two share, which are
// in the build cache already.
func InstallWithOurDependencies(ctx context.Context, cache, name, pkg, version string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	goMod, err := os.ReadFile(filepath.Join(root, "tools", "go.mod"))
	if err != nil {
		return "", err
	}
	return install(ctx, cache, name, pkg, version, goMod)
}

func install(ctx context.Context, cache, name, pkg, version string, goMod []byte) (string, error) {
	binary := filepath.Join(cache, "bin", name+"-"+version)
	if Exists(binary) {
		return binary, nil
	}
	log.Printf("Building %s %s", name, version)
	dir, err := os.MkdirTemp("", "holdfast-install-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	module := Command{Dir: dir, Env: []string{"GOWORK=off"}}
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o644); err != nil {
		return "", err
	}
	if _, err := module.Run(ctx, "go", "get", "-tool", pkg+"@"+version); err != nil {
		return "", err
	}
	if err := Build(ctx, dir, pkg, binary+".new", "", module.Env...); err != nil {
		return "", err
	}
	return binary, os.Rename(binary+".new", binary)
}
