package dist

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/holdfast-etcd/holdfast/tools/internal/image"
)

// writeManifests concatenates the resources that the kustomization lists into one file. It fails if the kustomization
// does anything besides listing resources.
func (r Release) writeManifests(file string) error {
	dir := filepath.Join(r.Root, "operator", "config")
	content, err := os.ReadFile(filepath.Join(dir, "kustomization.yaml"))
	if err != nil {
		return err
	}
	var kustomization struct {
		APIVersion, Kind string
		Resources        []string
	}
	if err := yaml.UnmarshalStrict(content, &kustomization); err != nil {
		return err
	}
	var joined strings.Builder
	for _, name := range kustomization.Resources {
		if content, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return err
		}
		joined.WriteString("---\n" + strings.TrimPrefix(string(content), "---\n"))
	}
	return os.WriteFile(file, []byte(strings.ReplaceAll(joined.String(), image.OperatorName, r.imageName())), 0o644)
}

func (r Release) chartVersion() string {
	if r.Version == "dev" {
		return "0.0.0-dev"
	}
	return strings.TrimPrefix(r.Version, "v")
}

func (r Release) writeChart(file string) error {
	dir := filepath.Join(r.Root, "operator", "chart")
	var a archive
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if err = a.add("holdfast/"+name, filepath.Join(dir, name)); err == nil && name == "Chart.yaml" {
			added := &a[len(a)-1]
			added.content, err = r.versioned(added.content)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.write(file)
}

func (r Release) versioned(chartFile []byte) ([]byte, error) {
	var fields map[string]any
	if err := yaml.Unmarshal(chartFile, &fields); err != nil {
		return nil, err
	}
	fields["version"], fields["appVersion"] = r.chartVersion(), r.Version
	return yaml.Marshal(fields)
}
