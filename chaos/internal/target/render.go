package target

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/holdfast-etcd/holdfast/sim"
)

// kubernetesVersion is the simulator's, which a chart may ask for.
const kubernetesVersion = "1.34.0"

func (t *Target) render(ctx context.Context, o operatorFile) (objects []*unstructured.Unstructured, err error) {
	for _, name := range o.Manifests {
		found, err := ReadObjects(t.Path(name))
		if err != nil {
			return nil, fmt.Errorf("operator.manifests: %w", err)
		}
		objects = append(objects, found...)
	}
	if o.Chart != nil {
		found, err := t.renderChart(ctx, *o.Chart)
		if err != nil {
			return nil, fmt.Errorf("operator.chart: %w", err)
		}
		objects = append(objects, found...)
	}
	for _, obj := range objects {
		// Generators write a status and a creation time, which only the server may set.
		delete(obj.Object, "status")
		unstructured.RemoveNestedField(obj.Object, "metadata", "creationTimestamp")
	}
	return objects, nil
}

// ReadObjects returns the objects of a file, of a folder with a kustomization, or of the YAML and JSON files in any
// other folder.
func ReadObjects(path string) (objects []*unstructured.Unstructured, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		content, err := readAtMost(path, maxManifestBytes)
		if err != nil {
			return nil, err
		}
		return parse(path, content)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return slices.Contains(konfig.RecognizedKustomizationFileNames(), e.Name()) }) {
		return kustomize(path)
	}
	for _, entry := range entries {
		if !IsManifest(entry) {
			continue
		}
		found, err := ReadObjects(filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds neither a kustomization nor a YAML or JSON file", path)
	}
	return objects, nil
}

// IsManifest reports whether an entry of a folder is a YAML or JSON file that is not hidden.
func IsManifest(entry os.DirEntry) bool {
	name := strings.ToLower(entry.Name())
	return !entry.IsDir() && !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

func parse(source string, content []byte) ([]*unstructured.Unstructured, error) {
	objects, err := sim.ParseManifests(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return objects, nil
}

func kustomize(dir string) ([]*unstructured.Unstructured, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fmt.Errorf("the kustomization in %s: %w", dir, err)
	}
	content, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	return parse(dir, content)
}

// renderChart runs helm template once, so that no simulator pays for an installation. Hooks are rendered like any other
// object, but for tests and those of deletions, upgrades and rollbacks.
func (t *Target) renderChart(ctx context.Context, c chart) ([]*unstructured.Unstructured, error) {
	namespace := cmp.Or(c.Namespace, "operator-system")
	args := []string{"template", "--include-crds", "--kube-version=" + kubernetesVersion, "--namespace=" + namespace}
	for _, name := range c.ValuesFiles {
		args = append(args, "--values="+t.Path(name))
	}
	var values []byte
	if !c.Values.IsZero() {
		var err error
		if values, err = yaml.Marshal(c.Values); err != nil {
			return nil, err
		}
		args = append(args, "--values=-")
	}
	helm := exec.CommandContext(ctx, "helm", append(args, "--", cmp.Or(c.Release, "operator"), t.Path(c.Path))...)
	helm.Stdin = bytes.NewReader(values)
	content, err := helm.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("helm template: %s", bytes.TrimSpace(failed.Stderr))
	} else if err != nil {
		return nil, fmt.Errorf("a chart needs helm: %w", err)
	}
	objects, err := parse(c.Path, content)
	for _, obj := range objects {
		// As helm install does. The server drops the namespace of a kind that has none.
		if obj.GetNamespace() == "" {
			obj.SetNamespace(namespace)
		}
	}
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool {
		hook, isHook := obj.GetAnnotations()["helm.sh/hook"]
		return isHook && !strings.Contains(hook, "install")
	}), err
}
