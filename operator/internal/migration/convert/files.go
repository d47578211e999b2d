package convert

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

const (
	// mostErrors is the most errors that are reported, so that input which is wrong throughout gives a short report.
	mostErrors = 20
	// mostOutput bounds the result with its notes, which indentation and unknown fields can make far larger than the
	// input.
	mostOutput = 4 * MaxBytes
)

// File is one input file of manifests in YAML or JSON, with the name that messages call it by.
type File struct {
	Name    string
	Content []byte
}

// Result is the output of converting files.
type Result struct {
	// YAML has one document for each object, in the order of the input.
	YAML []byte
	// Notes each begin with the file, the document and the field.
	Notes []string
	// Clusters counts the objects that were converted. Other objects are copied to the output unchanged.
	Clusters int
}

// batch is the state of converting a list of files.
type batch struct {
	Options
	Result
	errs []error
	// written counts the bytes of the result and of its notes.
	written int
}

// open says whether to go on reading, which is so until there are too many errors or too much output.
func (b *batch) open() bool { return len(b.errs) <= mostErrors && b.written <= mostOutput }

// fits adds to the size of the output, and says whether that is still within the limit. It records an error the first
// time that it is not.
func (b *batch) fits(place string, size int) bool {
	if b.written <= mostOutput && b.written+size > mostOutput {
		b.fail(place, fmt.Errorf("the result is larger than %d MiB: convert the input in parts", mostOutput>>20))
	}
	b.written += size
	return b.written <= mostOutput
}

func (b *batch) note(place, text string) {
	if b.fits(place, len(place)+len(text)) {
		b.Notes = append(b.Notes, place+": "+text)
	}
}

// Files converts every cluster of an older API in the files. On an error there is no result.
func Files(files []File, o Options) (Result, error) {
	if o.Version != "" {
		if err := checkWanted(o.Version); err != nil {
			return Result{}, fmt.Errorf("--version: %w", err)
		}
	}
	b, size := &batch{Options: o}, 0
	for _, file := range files {
		if size += len(file.Content); size > MaxBytes {
			return Result{}, fmt.Errorf("%s: the input is larger than %d MiB: convert it in parts", file.Name, MaxBytes>>20)
		}
	}
	for _, file := range files {
		b.file(file)
	}
	switch {
	case len(b.errs) > mostErrors:
		return Result{}, errors.Join(append(b.errs[:mostErrors], errors.New("and more"))...)
	case len(b.errs) > 0:
		return Result{}, errors.Join(b.errs...)
	case len(b.YAML) == 0:
		return Result{}, errors.New("the input holds no document")
	}
	return b.Result, nil
}

func (b *batch) fail(place string, err error) {
	for line := range strings.Lines(err.Error()) {
		b.errs = append(b.errs, fmt.Errorf("%s: %s", place, strings.TrimSpace(line)))
	}
}

// file converts each document of a file. Empty documents are not numbered, so that a stray --- changes no message.
func (b *batch) file(file File) {
	r, err := newReader(file.Content)
	if err != nil {
		b.fail(file.Name, err)
		return
	}
	for n := 1; b.open(); {
		place := fmt.Sprintf("%s: document %d", file.Name, n)
		switch document, err := r.read(); {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			b.fail(place, err)
			return
		case document != nil:
			b.object(place, document)
			n++
		}
	}
}

func (b *batch) object(place string, document any) {
	content, ok := document.(map[string]any)
	if !ok {
		b.fail(place, fmt.Errorf("must be a mapping with apiVersion and kind, and is %s", describe(document)))
		return
	}
	object := &unstructured.Unstructured{Object: content}
	kind := object.GroupVersionKind()
	old := legacy.API(kind.Group).Kind()
	if name := object.GetName(); name != "" {
		place += " (" + printable(name) + ")"
	}
	switch {
	case strings.HasSuffix(kind.Kind, "List") && object.IsList():
		b.list(place, object)
	case !old.Empty() && strings.EqualFold(kind.Kind, old.Kind):
		b.cluster(place, object)
	case !old.Empty() && kind.Kind == "":
		b.fail(place, errors.New("kind: is missing"))
	case kind.Group == "" && object.GetKind() == "EtcdCluster":
		b.fail(place, fmt.Errorf("apiVersion: is %s, and must name a group and a version", describe(content["apiVersion"])))
	default:
		if !old.Empty() {
			b.note(place, "passed through as it is: only the old operator knows the kind "+printable(kind.Kind))
		}
		b.write(place, content)
	}
}

// list converts the items of a List, each to a document of its own. The items of a typed list, as the API serves it,
// may omit their kind, and then take it from the list.
func (b *batch) list(place string, list *unstructured.Unstructured) {
	for i, item := range list.Object["items"].([]any) {
		if content, ok := item.(map[string]any); ok && list.GetKind() != "List" {
			typed := map[string]any{"apiVersion": list.GetAPIVersion(), "kind": strings.TrimSuffix(list.GetKind(), "List")}
			maps.Copy(typed, content)
			item = typed
		}
		if b.open() {
			b.object(fmt.Sprintf("%s, item %d", place, i+1), item)
		}
	}
}

func (b *batch) cluster(place string, old *unstructured.Unstructured) {
	old.SetKind(legacy.API(old.GroupVersionKind().Group).Kind().Kind)
	cluster, notes, err := Cluster(old, b.Options)
	var document map[string]any
	if err == nil {
		document, err = asDocument(cluster)
	}
	if err != nil {
		b.fail(place, err)
		return
	}
	for _, note := range notes {
		b.note(place, note.String())
	}
	b.Clusters++
	b.write(place, document)
}

func (b *batch) write(place string, document map[string]any) {
	text, err := yaml.Marshal(document)
	if err != nil {
		b.fail(place, err)
	}
	if !b.fits(place, len(text)) {
		return
	}
	if len(b.YAML) > 0 {
		b.YAML = append(b.YAML, "---\n"...)
	}
	b.YAML = append(b.YAML, text...)
}
