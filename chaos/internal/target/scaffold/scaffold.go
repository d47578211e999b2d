// Package scaffold writes a first target file and feature for a kubebuilder project, from its manifests and samples.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target"
)

// These are the files that are written, relative to the project.
const (
	TargetFile  = "holdfast-chaos.yaml"
	FeatureFile = "test/chaos/samples.feature"
)

const targetText = `# What holdfast-chaos hunts in. Paths are relative to this file.
version: %d
operator:
  manifests: [%s]
  # Build it before each hunt: %s
  executable: bin/manager
features: [%s]
# A container of any other image is idle: it becomes ready, and runs nothing. If the operator talks to its workloads,
# name a program of this machine for each of their images.
# images:
#   example.com/server: /usr/bin/server
`

// Result says what the author must do next.
type Result struct {
	// Build is the command that builds the operator.
	Build string
	Notes []string
}

// Write writes the two files into a project. It overwrites nothing.
func Write(project string) (r Result, err error) {
	for _, name := range []string{TargetFile, FeatureFile} {
		if _, err := os.Lstat(filepath.Join(project, name)); !errors.Is(err, fs.ErrNotExist) {
			return r, errors.Join(err, fmt.Errorf("%s exists already: edit it, or remove it to begin again", filepath.Join(project, name)))
		}
	}
	manifests := firstOf(project, "config/default/kustomization.yaml", "config/default/kustomization.yml", "config/installation/kustomization.yaml")
	if manifests == "" {
		return r, fmt.Errorf("%s has no config/default/kustomization.yaml, so it is no kubebuilder project: write a target file by hand", project)
	}
	objects, err := target.ReadObjects(filepath.Join(project, manifests))
	if err != nil {
		return r, err
	}
	main := firstOf(project, "cmd/main.go", "main.go", "cmd/manager/main.go", "cmd/operator/main.go")
	if r.Build = strings.TrimSuffix("go build -o bin/manager ./"+main, "/."); main == "" {
		r.Build += "PACKAGE"
		r.Notes = append(r.Notes, "No main.go was found, so put the manager's package in place of PACKAGE.")
	}
	feature, notes, err := sampleFeature(project, objects)
	if err != nil {
		return r, err
	}
	r.Notes = append(r.Notes, notes...)
	if err := os.MkdirAll(filepath.Join(project, filepath.Dir(FeatureFile)), 0o755); err != nil {
		return r, err
	}
	return r, errors.Join(
		os.WriteFile(filepath.Join(project, FeatureFile), []byte(feature), 0o644),
		os.WriteFile(filepath.Join(project, TargetFile), fmt.Appendf(nil, targetText, target.Version, manifests, r.Build, filepath.Dir(FeatureFile)), 0o644))
}

// firstOf returns the folder of the first of the files that the project has, or "".
func firstOf(project string, names ...string) string {
	i := slices.IndexFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(project, name))
		return err == nil
	})
	if i < 0 {
		return ""
	}
	return filepath.Dir(names[i])
}
