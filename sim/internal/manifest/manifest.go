// Package manifest reads Kubernetes objects from YAML and JSON.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// MaxBytes is the size of the largest stream or file that is read.
const MaxBytes = 64 << 20

// Parse returns the objects of a stream of YAML documents or JSON values, with
// each List replaced by its items. Empty documents are skipped, but a stream
// with no object is an error. The text is UTF-8 or, after a byte order mark, UTF-16.
func Parse(data []byte) ([]*unstructured.Unstructured, error) {
	documents, err := split(data)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for i, document := range documents {
		found, err := flatten(document)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
		objects = append(objects, found...)
	}
	if len(objects) == 0 {
		return nil, errors.New("the manifests hold no object")
	}
	return objects, nil
}

func flatten(document any) ([]*unstructured.Unstructured, error) {
	content, ok := document.(map[string]any)
	if !ok {
		return nil, errors.New("it is not a mapping with apiVersion, kind and metadata")
	}
	obj := &unstructured.Unstructured{Object: content}
	switch {
	case obj.GetAPIVersion() == "" || obj.GetKind() == "":
		return nil, errors.New("apiVersion or kind is missing")
	case strings.HasSuffix(obj.GetKind(), "List") && obj.IsList():
		var objects []*unstructured.Unstructured
		for i, item := range content["items"].([]any) {
			found, err := flatten(item)
			if err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
			objects = append(objects, found...)
		}
		return objects, nil
	case obj.GetName() == "":
		return nil, fmt.Errorf("the %s has no metadata.name, or it is not a string", obj.GetKind())
	}
	return []*unstructured.Unstructured{obj}, nil
}

// Load returns the objects of the given kinds in files, and in the .yaml, .yml
// and .json files directly inside folders. Other documents, such as a
// kustomization, are skipped; but a path that yields nothing is an error.
func Load(paths []string, kinds ...string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, path := range paths {
		files, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		before := len(objects)
		for _, file := range files {
			found, err := loadFile(file, kinds)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			objects = append(objects, found...)
		}
		if len(objects) == before {
			return nil, fmt.Errorf("%s holds no %s", path, strings.Join(kinds, " or "))
		}
	}
	return objects, nil
}

func filesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files, err
}

// ReadFile reads a file, but no more of it than Parse needs to refuse one that is too large.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

func loadFile(path string, kinds []string) ([]*unstructured.Unstructured, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	documents, err := split(data)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for i, document := range documents {
		content, _ := document.(map[string]any)
		if kind, _ := content["kind"].(string); kind != "List" && !slices.Contains(kinds, kind) {
			continue
		}
		found, err := flatten(document)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
		objects = append(objects, found...)
	}
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return !slices.Contains(kinds, obj.GetKind()) }), nil
}
