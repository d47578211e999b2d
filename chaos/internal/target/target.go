// Package target reads a target file, which names an operator to hunt in: its manifests or chart, its executable, its
// workloads' images and its features.
//
// The packages below it are the stages of such a hunt. testbed starts the operator on a simulator and places faults,
// state records and compares what the cluster holds, play runs one scenario, plan derives faults from clean runs, explore
// tries them, and findings reports. scaffold writes a first target file.
package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/sim"
)

// Target is an operator that is ready to be installed on a simulator.
type Target struct {
	// File is the target file as it was named, and Dir the absolute path of its folder, to which other paths are relative.
	File, Dir string
	Operator  Operator
	// Simulator installs the operator, and provides its workloads' images.
	Simulator sim.Options
	Features  []string
	// Timeout bounds each wait. Rest is for how long nothing must change in a clean run before it counts as at rest.
	Timeout, Rest time.Duration
	Ignore        []state.Rule
	// Promises names a set of steps and checks that is built into the program, or is empty.
	Promises string
	// Notes say what was left out of the manifests.
	Notes []string
}

// Load reads a target file, and renders the manifests that it names.
func Load(ctx context.Context, name string) (*Target, error) {
	t, err := load(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

func load(ctx context.Context, name string) (*Target, error) {
	f, err := readFile(name)
	if err != nil {
		return nil, err
	}
	t := &Target{File: name, Timeout: f.Timeout, Rest: f.Rest, Ignore: f.Ignore, Promises: f.Promises}
	if t.Dir, err = filepath.Abs(filepath.Dir(name)); err != nil {
		return nil, err
	}
	for _, feature := range f.Features {
		t.Features = append(t.Features, resolve(filepath.Dir(name), feature))
	}
	executable, err := exec.LookPath(t.Path(f.Operator.Executable))
	if err != nil {
		return nil, fmt.Errorf("operator.executable must be built first: %w", err)
	}
	objects, err := t.render(ctx, f.Operator)
	if err != nil {
		return nil, err
	}
	if objects, t.Notes, err = standInForAddOns(objects); err != nil {
		return nil, err
	}
	if t.Operator, err = prepareOperator(objects, f.Operator); err != nil {
		return nil, err
	}
	images, err := t.images(f, executable)
	if err != nil {
		return nil, err
	}
	t.Simulator = sim.Options{IdleImages: true, KeepUnsynced: true, VolumeSnapshots: f.VolumeSnapshots, Images: images}
	stream, err := encode(objects)
	t.Simulator.Manifests = [][]byte{stream}
	return t, err
}

// images returns the operator's image, and those of its workloads that are not idle.
func (t *Target) images(f file, operator string) (images []sim.Image, err error) {
	images = []sim.Image{{Name: t.Operator.Image, Executable: operator}}
	for _, name := range slices.Sorted(maps.Keys(f.Images)) {
		program := f.Images[name]
		if strings.ContainsRune(program, filepath.Separator) {
			program = t.Path(program)
		}
		if program, err = exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("the image %s: %w", name, err)
		}
		images = append(images, sim.Image{Name: name, Executable: program})
	}
	for name, files := range f.ImageFiles {
		i := slices.IndexFunc(images, func(image sim.Image) bool { return image.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("imageFiles has %s, which is neither in images nor the operator's image, %s", name, t.Operator.Image)
		}
		images[i].HostFiles = map[string]string{}
		for inImage, source := range files {
			if _, err := os.Stat(t.Path(source)); err != nil {
				return nil, fmt.Errorf("imageFiles: %w", err)
			} else if !filepath.IsAbs(inImage) {
				return nil, fmt.Errorf("imageFiles has %s, and a path in an image begins with a slash", inImage)
			}
			images[i].HostFiles[inImage] = t.Path(source)
		}
	}
	return images, nil
}

// Path returns the absolute path of a file that the target file, or a step, names.
func (t *Target) Path(name string) string { return resolve(t.Dir, name) }

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// encode returns the objects as a stream of JSON values, after the namespaces that they need and do not define.
// Webhook configurations come last, since their server is not up yet.
func encode(objects []*unstructured.Unstructured) (stream []byte, err error) {
	namespaces := map[string]bool{}
	for _, obj := range objects {
		namespaces[obj.GetNamespace()] = true
	}
	delete(namespaces, "")
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		stream = fmt.Appendf(stream, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`+"\n", name)
	}
	for _, webhooks := range []bool{false, true} {
		for _, obj := range objects {
			if strings.HasSuffix(obj.GetKind(), "WebhookConfiguration") == webhooks {
				line, failed := obj.MarshalJSON()
				stream, err = append(stream, line...), errors.Join(err, failed)
			}
		}
	}
	return stream, err
}
